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

export const programs = {
  // Install scripts are off, and the wrapper finds the program without one.
  claude: ["node", installed("node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs")],
  codex: [installed("node_modules/.bin/codex")],
  gemini: [installed("more/node_modules/.bin/gemini")],
  copilot: [installed("more/node_modules/.bin/copilot")],
};

export const codex = (url, model = "mock") => [
  ...programs.codex,
  ...[
    `model=${model}`, "model_provider=mock", `model_providers.mock={name="mock",base_url="${url}",env_key="MOCK_KEY"}`,
    "analytics.enabled=false", "check_for_update_on_startup=false", "allow_login_shell=false",
    "model_auto_compact_token_limit=150000",
  ].flatMap((setting) => ["-c", setting]),
];

const described = (tool) => (command) => ({ tool, input: { command, description: "Run it" } });
const codexWith = (model) => (url) => [...codex(url, model), "exec", PROMPT, "--sandbox", "danger-full-access"];
const patch = (...lines) => ({ tool: "apply_patch", input: ["*** Begin Patch", ...lines, "*** End Patch", ""].join("\n") });
const task = { description: "Check", prompt: TASK };

/** `subagent` gives the replies that start one and wait for it, and `full` the tokens that cause a compaction. */
export const agents = {
  claude: {
    command: (_, asks) => [...programs.claude, "-p", PROMPT,
      "--model", CLAUDE, "--permission-mode", "default", "--allowedTools", asks ? "mcp__smem" : "Bash,PowerShell,Write,Edit,mcp__smem,mcp__plugin_smem_smem"],
    env: (url) => ({
      ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", DISABLE_AUTOUPDATER: "1",
    }),
    shell: described("Bash"),
    write: ([file_path, line]) => ({ tool: "Write", input: { file_path, content: `${line}\n` } }),
    // It moves a command that outlasts its time limit to the background.
    slow: (command) => ({ tool: "Bash", input: { command, timeout: 250 } }),
    // It edits only a file that it has read or written.
    edit: ([file_path, old_string, new_string]) => ({ tool: "Edit", input: { file_path, old_string, new_string } }),
    mcp: (name) => ({ tool: `mcp__smem__${name}`, input: {} }),
    pluginMcp: (name) => ({ tool: `mcp__plugin_smem_smem__${name}`, input: {} }),
    powershell: described("PowerShell"),
    subagent: () => [{ tool: "Agent", input: { ...task, subagent_type: "general-purpose", run_in_background: false } }],
    full: 190_000,
  },
  codex: {
    command: codexWith("mock"),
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
    command: () => [...programs.gemini, "-p", PROMPT, "--model", "gemini-2.5-pro",
      "--allowed-tools", "run_shell_command"],
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY, GEMINI_TELEMETRY_ENABLED: "false" }),
    shell: described("run_shell_command"),
    mcp: (name) => ({ tool: `mcp_smem_${name}`, input: {} }),
    subagent: () => [{ tool: "invoke_agent", input: { agent_name: "generalist", prompt: TASK } }],
    subagentsEnd: { tool: "complete_task", input: { result: { response: "Done." } } },
  },
  copilot: {
    command: () => [...programs.copilot, "-p", PROMPT, "--allow-tool", "shell", "--allow-tool", "smem"],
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

// Codex picks its tools by the model's name. This is the one bundled model that calls them directly, and unlike a
// model that Codex does not know, it gets `apply_patch`.
const direct = {
  command: codexWith("gpt-5.5"),
  env: agents.codex.env,
  shell: agents.codex.shell,
  subagent: agents.codex.subagent,
  // It answers before the command ends, and the model then asks for the rest.
  slow: (cmd) => [
    { tool: "exec_command", input: { cmd, yield_time_ms: 250 } },
    ({ input }) => {
      const [, id] = /session ID (\d+)/.exec(input.findLast((item) => item.output).output);
      return { tool: "write_stdin", input: { session_id: Number(id), chars: "" } };
    },
  ],
  write: ([path, line]) => patch(`*** Add File: ${path}`, `+${line}`),
  edit: ([path, old, line]) => patch(`*** Update File: ${path}`, "@@", `-${old}`, `+${line}`),
};
agents["codex-direct"] = direct;

// Every other bundled model calls them from a script.
const script = (input) => ({ tool: "exec", input });
const scripted = (step) => (argument) => {
  const { tool, input } = step(argument);
  return script(`text(await tools.${tool}(${JSON.stringify(input)}));`);
};
agents["codex-code-mode"] = {
  command: codexWith("gpt-6-sol"),
  env: direct.env,
  shell: scripted(direct.shell),
  write: scripted(direct.write),
  edit: scripted(direct.edit),
  mcp: (name) => script(`text(await tools.mcp__smem__${name}({}));`),
  mcpWith: ([name, input]) => script(`text(await tools.mcp__smem__${name}(${JSON.stringify(input)}));`),
  subagent: () => [
    { namespace: "collaboration", tool: "spawn_agent", input: { task_name: "check", message: TASK, fork_turns: "none" } },
    { namespace: "collaboration", tool: "wait_agent", input: {} },
  ],
  full: 190_000,
  slow: (cmd) => script(`const { session_id } = await tools.exec_command(${JSON.stringify({ cmd, yield_time_ms: 250 })});
    text(await tools.write_stdin({ session_id, chars: "" }));`),
};

// The sandbox that people get by default. It lets commands write to the temporary folder, where a test's home is.
const CONFINED = ["exclude_slash_tmp", "exclude_tmpdir_env_var"].flatMap((key) => ["-c", `sandbox_workspace_write.${key}=true`]);
agents["codex-sandbox"] = {
  ...agents["codex-code-mode"],
  command: (url) => [...codex(url, "gpt-6-sol"), ...CONFINED, "exec", PROMPT, "--sandbox", "workspace-write"],
};
