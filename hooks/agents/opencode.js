// git-smem installed this, and `git smem uninstall` removes it.
// It passes OpenCode's events to `git-smem hook`, and what that answers to the model.

import { execFile } from "node:child_process";

/** @type {import("@opencode-ai/plugin").Plugin} */
export const GitSmem = async ({ directory }) => {
  /**
   * What the hook answers. It never fails, since an error here would deny the call.
   * @param {string} moment
   * @param {string} session
   * @param {object} [fields]
   * @returns {Promise<{ additionalContext?: string, permissionDecisionReason?: string, updatedInput?: object }>}
   */
  const hook = (moment, session, fields) =>
    new Promise((resolve) => {
      const child = execFile("git-smem", ["hook", "opencode", moment], (_, answer) => resolve(answer));
      child.stdin?.on("error", () => {}).end(JSON.stringify({ session_id: session, cwd: directory, ...fields }));
    })
      .then((answer) => JSON.parse(answer).hookSpecificOutput ?? {})
      .catch(() => ({}));

  /** @type {Map<string, Promise<string | undefined>>} The start context, by session. */
  const starts = new Map();
  /** @type {Map<string, string>} A hint from before a call, which is shown with its result. */
  const early = new Map();
  /** @type {Promise<unknown>} */
  let captures = Promise.resolve();

  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!sessionID) return;
      if (!starts.has(sessionID)) starts.set(sessionID, hook("start", sessionID).then((said) => said.additionalContext));
      const context = await starts.get(sessionID);
      if (context) system.push(context);
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      if (["read", "glob", "grep"].includes(tool)) return;
      const said = await hook("before", sessionID, { tool_name: tool, tool_use_id: callID, tool_input: args });
      if (said.permissionDecisionReason) throw new Error(said.permissionDecisionReason);
      Object.assign(args, said.updatedInput);
      if (said.additionalContext) early.set(callID, said.additionalContext);
    },
    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      if (!result) return;
      const tool_response = { output: result.output, exit: result.metadata?.exit };
      const said = tool === "bash" ? await hook("after", sessionID, { tool_name: tool, tool_use_id: callID, tool_input: args, tool_response }) : {};
      // The tags keep a hint from being taken for the command's output when the session is captured.
      for (const hint of [early.get(callID), said.additionalContext]) {
        if (hint) result.output += `\n\n<hook_context>\n${hint}\n</hook_context>`;
      }
      early.delete(callID);
    },
    "experimental.session.compacting": async ({ sessionID }) => {
      starts.delete(sessionID);
      await hook("stop", sessionID, { hook_event_name: "PreCompact" });
    },
    event: async ({ event }) => {
      if (event.type === "session.idle") captures = captures.then(() => hook("stop", event.properties.sessionID));
    },
    // OpenCode does not wait for `event`, so `opencode run` would end before the capture.
    dispose: async () => void (await captures),
  };
};
