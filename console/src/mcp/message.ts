// Reading a client's message so that the gate sees a call's arguments exactly as they were written.
//
// JSON.parse rounds 9007199254740993, and keeps one of two equal keys. So before the SDK sees a
// call, its arguments are replaced by {"text": <their source text>}. Both transports come through here.
import { isUtf8 } from "node:buffer";
import { ProtocolErrorCode } from "@modelcontextprotocol/server";
import { parseTree, type Node } from "jsonc-parser";

export const maxMessageBytes = 4 * 1024 * 1024;

type Reading = { message: unknown; refusal?: undefined } | { refusal: object };

interface Message {
  id?: unknown;
  method?: unknown;
  params?: { arguments?: unknown };
}

export function errorResponse(code: number, message: string, id: unknown = null): object {
  return { jsonrpc: "2.0", id, error: { code, message } };
}

/** Of two members with one name this takes the last, as JSON.parse does. */
function member(object: Node | undefined, name: string): Node | undefined {
  return object?.children?.findLast((property) => property.children?.[0]?.value === name)?.children?.[1];
}

function keepArguments(message: Message | null, text: string, tree: () => Node | undefined): void {
  if (message?.method !== "tools/call" || typeof message.params !== "object" || message.params === null) return;
  const node = member(member(tree(), "params"), "arguments");
  message.params.arguments = {
    text: node === undefined || node.type === "null" ? "{}" : text.slice(node.offset, node.offset + node.length),
  };
}

/** The message for the SDK, or else the error response for the client. */
export function readMessage(bytes: Buffer): Reading {
  const text = new TextDecoder().decode(bytes);
  let message;
  try {
    message = JSON.parse(text);
  } catch {
    return { refusal: errorResponse(ProtocolErrorCode.ParseError, "The message is not JSON.") };
  }
  const id = ["string", "number"].includes(typeof message?.id) ? message.id : null;
  const refuse = (why: string) => ({ refusal: errorResponse(ProtocolErrorCode.InvalidRequest, why, id) });
  if (bytes.length > maxMessageBytes) return refuse("The message is larger than 4 MB.");
  if (!isUtf8(bytes)) return refuse("The message is not UTF-8.");

  let tree: Node | undefined;
  const whole = () => (tree ??= parseTree(text));
  try {
    if (!Array.isArray(message)) keepArguments(message, text, whole);
    else message.forEach((item, index) => keepArguments(item, text, () => whole()?.children?.[index]));
  } catch (error) {
    if (error instanceof RangeError) return refuse("The message is nested too deeply.");
    throw error;
  }
  return { message };
}

/** The source text of the arguments of a call that came through readMessage. */
export function argumentsText(args: Record<string, unknown> | undefined): string {
  if (typeof args?.text !== "string") throw new Error("a call did not come through readMessage");
  return args.text;
}
