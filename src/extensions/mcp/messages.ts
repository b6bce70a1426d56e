// Between the text on the wire and the client's messages. The client would round long integers, and pass over an answer
// that strays from the protocol, so that its call waits out the time limit.
import { type JSONRPCMessage, ProtocolErrorCode } from "@modelcontextprotocol/client";
import { quoteLongIntegers } from "../../base/long-integers.ts";
import { isRecord, jsonOrText } from "../../base/text.ts";

/** Unicode sets this character aside for a program's own use. */
const DIGITS_MARK = "\uFDD2";
const MARKED_DIGITS = new RegExp(`"${DIGITS_MARK}(-?\\d+)"`, "g");

/** A value that goes to the server as this very integer. */
export const asExactInteger = (digits: string): string => DIGITS_MARK + digits;

export const writeExactIntegers = (json: string): string => json.replace(MARKED_DIGITS, "$1");

/** Only in a tool's data: a schema's `maximum` has to stay a number. */
const keepLongIntegers = (json: string): string =>
  json.includes('"structuredContent"') ? quoteLongIntegers(json) : json;

/** `keepLongIntegers` for a body. An event stream goes on line by line, and anything else whole. */
export async function* keepStreamedIntegers(body: AsyncIterable<Buffer>, isEvents: boolean): AsyncGenerator<Buffer> {
  let held: Buffer[] = [];
  const release = (): Buffer => Buffer.from(keepLongIntegers(String(Buffer.concat(held))));
  for await (const chunk of body) {
    const end = isEvents ? Math.max(chunk.lastIndexOf("\n"), chunk.lastIndexOf("\r")) + 1 : 0;
    held.push(chunk.subarray(0, end));
    if (end > 0) {
      yield release();
      held = [];
    }
    held.push(chunk.subarray(end));
  }
  yield release();
}

const failure = (id: number | string, message: string, code?: unknown, data?: unknown): JSONRPCMessage => ({
  jsonrpc: "2.0",
  id,
  error: { code: Number.isInteger(code) ? Number(code) : ProtocolErrorCode.InternalError, message, data },
});

/** Undefined for a line that is no message, since servers also log to their output, with or without a newline. */
export function readMessage(line: string): JSONRPCMessage | undefined {
  const start = line.indexOf("{");
  const message = jsonOrText(keepLongIntegers(line.slice(Math.max(0, start))));
  if (!isRecord(message)) {
    // Python, for one, writes NaN.
    const id = /^\{\s*"jsonrpc":\s*"2.0",\s*"id":\s*(\d+),\s*"result":/.exec(line)?.[1];
    return id ? failure(Number(id), "Its answer is not valid JSON. The call may have had effects.") : undefined;
  }
  const { jsonrpc, id, method, result, error } = message;
  if (jsonrpc !== "2.0") return undefined;
  if (method) return start === 0 ? (message as JSONRPCMessage) : undefined;
  if (typeof id !== "number" && typeof id !== "string") return undefined;
  if (isRecord(error) && typeof error.message === "string") return failure(id, error.message, error.code, error.data);
  return !error && isRecord(result) ? { jsonrpc, id, result } : failure(id, JSON.stringify(error ?? { result }));
}
