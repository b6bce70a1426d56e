const isLowSurrogate = (text: string, at: number): boolean => (text.charCodeAt(at) & 0xfc00) === 0xdc00;

/** At most `length` UTF-16 units from the start, never half a character. */
export const head = (text: string, length: number): string =>
  text.slice(0, Math.max(0, isLowSurrogate(text, length) ? length - 1 : length));

export function tail(text: string, length: number): string {
  const from = text.length - length;
  return text.slice(isLowSurrogate(text, from) ? from + 1 : from);
}

/** Keeps the start and the end of a text that is longer than `length`, and says what is missing: by default, how much. */
export function clip(text: string, length: number, gap?: string): string {
  if (text.length <= length) return text;
  const half = Math.max(0, Math.floor((length - 40) / 2));
  return `${head(text, half)}\n${gap ?? `[… ${text.length - 2 * half} characters cut …]`}\n${tail(text, half)}`;
}

export function oneLine(text: string, length: number): string {
  const line = head(text.trimStart(), length * 4)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > length ? `${head(line, length - 1)}…` : line;
}

/* oxlint-disable no-control-regex */
const ESCAPE_SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
/* oxlint-enable no-control-regex */

/** Text that can't move a terminal's cursor, change its mode or reorder a line. Tabs and newlines stay. */
export const plain = (text: string): string => text.replace(ESCAPE_SEQUENCE, "").replace(CONTROL, "");

/** Like `plain`, but spells control characters out. For what a user approves, where nothing may be hidden. */
export const visible = (text: string): string =>
  text.replace(CONTROL, (char) => `\\u{${char.charCodeAt(0).toString(16)}}`);

/** A name or a command as one row, with nothing hidden: a newline in it can't start a row of its own. */
export const oneRow = (text: string): string => visible(text).replace(/[\n\u2028\u2029]/g, "\\n");

/** A file's name for the model. One with a line break or a control character in it is quoted, and so stays one row. */
// oxlint-disable-next-line no-control-regex
export const safeName = (name: string): string => (/[\x00-\x1f\x7f-\x9f]/.test(name) ? JSON.stringify(name) : name);

export const count = (amount: number, noun: string, plural = `${noun}s`): string =>
  `${amount} ${amount === 1 ? noun : plural}`;

export function thousands(amount: number): string {
  if (amount < 1000) return String(Math.round(amount));
  return amount < 1e6 ? `${Number((amount / 1000).toFixed(1))}k` : `${Number((amount / 1e6).toFixed(1))}M`;
}

export const dollars = (usd: number): string => `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;

export const duration = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** A sentence without its full stop, to go inside another. */
export const asClause = (sentence: string): string => sentence.replace(/\.$/, "");

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const asRecord = (value: unknown): Record<string, unknown> => (isRecord(value) ? value : {});
export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** A pattern that finds exactly this text. */
export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** A copy of a JSON value with `change` applied to each string in it, keys too. */
export function mapStrings<Value>(value: Value, change: (text: string) => string): Value {
  if (typeof value === "string") return change(value) as Value;
  if (Array.isArray(value)) return value.map((item: unknown) => mapStrings(item, change)) as Value;
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [change(key), mapStrings(item, change)]),
  ) as Value;
}

/** A 64-bit checksum that runs anywhere. It notices change; it is no defence against forgery. */
export function checksum(text: string): string {
  let low = 0x811c9dc5;
  let high = text.length;
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    low = Math.imul(low ^ unit, 0x01000193);
    high = Math.imul(((high << 13) | (high >>> 19)) ^ unit, 0x9e3779b1);
  }
  return (high >>> 0).toString(16).padStart(8, "0") + (low >>> 0).toString(16).padStart(8, "0");
}

/** For a search of names, in which "Opus 5.5" should find "opus-5-5". */
export const searchable = (text: string): string => text.toLowerCase().replaceAll(".", "-");

/** The value that a text holds as JSON, or else the text itself. */
export function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
