// Files are edited as the model sees them, with placeholders. The values go back in when the text is encoded.
import { PLACEHOLDER, type Secrets } from "../core/secrets.ts";
import type { Decoded } from "../workspace/encoding.ts";

/** The start of a plane that is left for private use. */
const FIRST_SEAL = 0x10_0000;
const SEAL = /[\u{100000}-\u{10fffd}]/gu;

const findPlaceholders = (text: string): string[] => text.match(PLACEHOLDER) ?? [];

/**
 * A placeholder turns into its value only in a file that holds the value already, so it can't carry a secret elsewhere.
 * `encode` throws for one that would be written as it stands, in place of a value.
 */
export function withPlaceholders(decoded: Decoded, secrets: Secrets, shown: string): Decoded {
  const text = secrets.mask(decoded.text);
  const literal = new Set(findPlaceholders(decoded.text));
  const held = new Set(findPlaceholders(text).filter((placeholder) => !literal.has(placeholder)));

  /** A placeholder from before a resume may be unknown now. It shows by standing where a line had something else. */
  const replacesText = (changed: string, at: number): boolean =>
    text !== "" && `\n${text}`.includes(`\n${changed.slice(changed.lastIndexOf("\n", at) + 1, at)}`);

  function reveal(placeholder: string, at: number, changed: string): string {
    const value = secrets.valueFor(placeholder);
    if (value !== undefined && held.has(placeholder)) return value;
    if (literal.has(placeholder)) return placeholder;
    if (value === undefined && held.size === 0 && !replacesText(changed, at)) return placeholder;
    throw new Error(
      `${placeholder} stands for no secret that ${shown} holds, so nothing was written. Keep a file's placeholders as ` +
        "read_file shows them. Code should read a secret from its variable, and a command can copy a line of a .env file.",
    );
  }
  if (text.replace(PLACEHOLDER, reveal) !== decoded.text)
    throw new Error(`${shown} holds both a secret and the text of its placeholder. Change it with a command.`);
  return { ...decoded, text, encode: (changed) => decoded.encode(changed.replace(PLACEHOLDER, reveal)) };
}

/** Turns each secret's placeholder in `text` into one character and back, so that no replacement can reach inside one. */
export function makeSeals(text: string, secrets: Secrets): Record<"seal" | "unseal", (text: string) => string> {
  const known = [...new Set(findPlaceholders(text))].filter((placeholder) => secrets.valueFor(placeholder));
  const taken = new Set(known.length > 0 ? text.match(SEAL) : []);
  const seals = new Map<string, string>();
  for (let code = FIRST_SEAL; seals.size < known.length; code++)
    if (!taken.has(String.fromCodePoint(code))) seals.set(known[seals.size] as string, String.fromCodePoint(code));
  const placeholders = new Map([...seals].map(([placeholder, seal]) => [seal, placeholder]));
  return {
    seal: (open) => open.replace(PLACEHOLDER, (placeholder) => seals.get(placeholder) ?? placeholder),
    unseal: (sealed) => (seals.size > 0 ? sealed.replace(SEAL, (seal) => placeholders.get(seal) ?? seal) : sealed),
  };
}
