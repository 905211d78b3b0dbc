// A model that follows a script, in the wire formats of Anthropic, OpenAI and Google.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const event = (type, fields) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

function generated({ tool, input, say, tokens }) {
  const parts = [tool ? { functionCall: { name: tool, args: input } } : { text: say }];
  const candidates = [{ content: { role: "model", parts }, finishReason: "STOP" }];
  const usageMetadata = { promptTokenCount: tokens, candidatesTokenCount: 5, totalTokenCount: tokens + 5 };
  return JSON.stringify({ candidates, usageMetadata });
}

function contentBlock({ tool, input, say }, id, index) {
  return [
    event("content_block_start", {
      index,
      content_block: tool ? { type: "tool_use", id: `toolu_${id}`, name: tool, input: {} } : { type: "text", text: "" },
    }),
    event("content_block_delta", {
      index,
      delta: tool ? { type: "input_json_delta", partial_json: JSON.stringify(input) } : { type: "text_delta", text: say },
    }),
    event("content_block_stop", { index }),
  ];
}

function outputItem({ tool, namespace, input, say }, id) {
  if (!tool) return { type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text: say }] };
  const call = { call_id: `call_${id}`, name: tool, namespace };
  // A patch and a script are free text.
  if (typeof input === "string") return { type: "custom_tool_call", ...call, input };
  return { type: "function_call", ...call, arguments: JSON.stringify(input) };
}

// Each turns a reply, which is `{ tool, input }` or `{ say }`, into a stream. The first two also take several `calls`.
const formats = {
  "/messages": ({ calls, tokens, ...only }, id, request) => [
    event("message_start", {
      message: {
        id: `msg_${id}`, type: "message", role: "assistant", model: request.model, content: [],
        usage: { input_tokens: tokens, output_tokens: 1 },
      },
    }),
    ...(calls ?? [only]).flatMap((part, index) => contentBlock(part, `${id}${index}`, index)),
    event("message_delta", { delta: { stop_reason: calls || only.tool ? "tool_use" : "end_turn" }, usage: { output_tokens: 5 } }),
    event("message_stop", {}),
  ],
  "/responses": ({ calls, tokens, ...only }, id) => [
    event("response.created", { response: { id } }),
    ...(calls ?? [only]).map((part, index) => event("response.output_item.done", { item: outputItem(part, `${id}${index}`) })),
    event("response.completed", {
      response: { id, usage: { input_tokens: tokens, output_tokens: 5, total_tokens: tokens + 5 } },
    }),
  ],
  ":streamGenerateContent": (reply) => [`data: ${generated(reply)}\n\n`],
  ":generateContent": (reply) => [generated(reply)],
};

/** Listens on loopback. `answer` gives the reply to each request's body, or `{ status, message }` to refuse it. */
export async function serve(answer) {
  const server = createServer(async (request, response) => {
    const path = request.url.split("?")[0];
    const format = Object.keys(formats).find((ending) => path.endsWith(ending));
    if (!format || request.method !== "POST") return response.writeHead(404).end();
    const body = await json(request);
    const id = crypto.randomUUID().replaceAll("-", "");
    const { status, message, ...reply } = answer(body) ?? {};
    if (status) {
      return response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ error: { code: status, message } }));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(formats[format]({ say: "Done.", tokens: 100, ...reply }, id, body).join(""));
  });
  // It is also the agent's proxy, and passes nothing on.
  server.on("connect", (_, socket) => socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n"));
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}
