// How each real agent is started against the scripted model, and what it calls its tools.

import { fileURLToPath } from "node:url";

const KEY = "made-up-key";
export const PROMPT = "Run the tests.";
export const TASK = "Check the fixtures.";
const CLAUDE = "claude-sonnet-4-6";
const installed = (path) => fileURLToPath(new URL(path, import.meta.url));

/** The environment of an agent that reaches nothing but the model at `url`, which as a proxy refuses all. */
export function offline(url) {
  const { HOME, SMEM_HOME } = process.env;
  if (!SMEM_HOME?.startsWith(HOME)) throw new Error("HOME must be a scratch folder with SMEM_HOME in it");
  return { ...process.env, HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: "127.0.0.1", DO_NOT_TRACK: "1" };
}

export const codex = (url) => [
  installed("node_modules/.bin/codex"),
  ...[
    "model=mock", "model_provider=mock", `model_providers.mock={name="mock",base_url="${url}",env_key="MOCK_KEY"}`,
    "analytics.enabled=false", "check_for_update_on_startup=false", "features.plugins=false", "allow_login_shell=false",
    "model_auto_compact_token_limit=150000",
  ].flatMap((setting) => ["-c", setting]),
];

const described = (tool) => (command) => ({ tool, input: { command, description: "Run it" } });
const task = { description: "Check", prompt: TASK };

/** `subagent` gives the replies that start one and wait for it, and `full` the tokens that cause a compaction. */
export const agents = {
  claude: {
    // Install scripts are off, and the wrapper finds the program without one.
    command: (_, asks) => ["node", installed("node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs"), "-p", PROMPT,
      "--model", CLAUDE, "--permission-mode", "default", "--allowedTools", asks ? "mcp__smem" : "Bash,PowerShell,Write,mcp__smem"],
    env: (url) => ({
      ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", DISABLE_AUTOUPDATER: "1",
    }),
    shell: described("Bash"),
    write: (file_path) => ({ tool: "Write", input: { file_path, content: "x" } }),
    mcp: (name) => ({ tool: `mcp__smem__${name}`, input: {} }),
    powershell: described("PowerShell"),
    subagent: () => [{ tool: "Agent", input: { ...task, subagent_type: "general-purpose", run_in_background: false } }],
    full: 190_000,
  },
  codex: {
    command: (url) => [...codex(url), "exec", PROMPT, "--sandbox", "danger-full-access"],
    env: () => ({ MOCK_KEY: KEY }),
    shell: (cmd) => ({ tool: "exec_command", input: { cmd } }),
    mcp: (tool) => ({ namespace: "mcp__smem", tool, input: {} }),
    subagent: () => [
      { namespace: "multi_agent_v1", tool: "spawn_agent", input: { message: TASK } },
      ({ input }) => ({ namespace: "multi_agent_v1", tool: "wait_agent", input: { targets: [JSON.parse(input.at(-1).output).agent_id] } }),
    ],
    full: 190_000,
  },
  gemini: {
    command: () => [installed("more/node_modules/.bin/gemini"), "-p", PROMPT, "--model", "gemini-2.5-pro",
      "--allowed-tools", "run_shell_command"],
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY, GEMINI_TELEMETRY_ENABLED: "false" }),
    shell: described("run_shell_command"),
    mcp: (name) => ({ tool: `mcp_smem_${name}`, input: {} }),
    subagent: () => [{ tool: "invoke_agent", input: { agent_name: "generalist", prompt: TASK } }],
    subagentsEnd: { tool: "complete_task", input: { result: { response: "Done." } } },
  },
  copilot: {
    command: () => [installed("more/node_modules/.bin/copilot"), "-p", PROMPT, "--allow-tool", "shell", "--allow-tool", "smem"],
    env: (url) => ({
      COPILOT_PROVIDER_BASE_URL: url, COPILOT_PROVIDER_TYPE: "anthropic", COPILOT_PROVIDER_API_KEY: KEY,
      COPILOT_MODEL: CLAUDE, COPILOT_OFFLINE: "true", COPILOT_AUTO_UPDATE: "false",
    }),
    shell: described("bash"),
    mcp: (name) => ({ tool: `smem-${name}`, input: {} }),
    subagent: () => [{ tool: "task", input: { ...task, name: "check", agent_type: "general-purpose", mode: "sync" } }],
    full: 199_000,
  },
  opencode: {
    command: () => [installed(`more/node_modules/opencode-${process.platform}-${process.arch}/bin/opencode`), "run", PROMPT],
    env: (url) => ({
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        model: `anthropic/${CLAUDE}`, share: "disabled", provider: { anthropic: { options: { baseURL: url, apiKey: KEY } } },
      }),
      OPENCODE_DISABLE_AUTOUPDATE: "1", OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1", npm_config_offline: "true",
    }),
    shell: described("bash"),
    mcp: (name) => ({ tool: `smem_${name}`, input: {} }),
    subagent: () => [{ tool: "task", input: { ...task, subagent_type: "general" } }],
    full: 1_900_000,
  },
};
