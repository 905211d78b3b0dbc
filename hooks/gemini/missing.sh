#!/bin/sh
# The start hook runs this where git-smem is not on the PATH. The other hooks then stay silent.
said="The smem plugin does nothing, as the program git-smem is not on the PATH. To install it, run \`cargo install --locked --path .\` in a checkout of the repository that the plugin came from."
context="\"additionalContext\": \"$said Tell the user so once, and do not install it yourself.\""
if [ -n "$COPILOT_PLUGIN_ROOT" ]; then
    printf '{%s}\n' "$context"
else
    printf '{"systemMessage": "%s", "hookSpecificOutput": {"hookEventName": "SessionStart", %s}}\n' "$said" "$context"
fi
