// Provider keys: where they come from, and how they are kept from logs and child processes.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../base/errors.ts";
import type { Secret } from "../core/secrets.ts";
import { PRESETS } from "../providers/presets.ts";
import { writeAtomically } from "../workspace/atomic-write.ts";
import { realPath, smallText } from "../workspace/paths.ts";
import type { Environment } from "./environment.ts";
import type { Settings } from "./settings/load.ts";

const OTHER_KEYS = [
  "OPENAI_ADMIN_KEY",
  "ANTHROPIC_CUSTOM_HEADERS",
  "OPENAI_CUSTOM_HEADERS",
  "CLAUDE_CODE_OAUTH_TOKEN",
  "HF_TOKEN",
];
/** Anything shorter is a placeholder, and may well be an ordinary word. */
export const SHORTEST_KEY = 12;
const PLACEHOLDER = /no[-_]?key|not[-_]?(needed|required|used)|placeholder/i;
/** A header holds a key if it, or a variable in it, has such a name. */
const KEY_HEADER = /auth|key|token|secret|cookie|password|credential/i;
export const VARIABLE_REFERENCE = /\$\{(\w+)\}/g;

export const keysPath = (env: Environment): string => join(env.kerfHome, "keys.json");

function savedKeys(env: Environment): Record<string, string> {
  try {
    return JSON.parse(smallText(keysPath(env)) || "{}") as Record<string, string>;
  } catch {
    throw new UsageError(`${keysPath(env)} is damaged. Delete it and save the key again.`); // The parser's message would quote the key.
  }
}

/** The variable's value, else the key saved under its name. */
export const keyFrom = (env: Environment, variable: string): string | undefined =>
  (env.variables[variable] || savedKeys(env)[variable])?.trim() || undefined;

export function saveKey(env: Environment, variable: string, key: string): void {
  mkdirSync(env.kerfHome, { recursive: true, mode: 0o700 });
  writeAtomically(
    realPath(keysPath(env)),
    Buffer.from(`${JSON.stringify({ ...savedKeys(env), [variable]: key.trim() }, undefined, 2)}\n`),
    0o600,
  );
}

const findVariables = (value: string): string[] => [...value.matchAll(VARIABLE_REFERENCE)].map(([, name = ""]) => name);

/** The values of the endpoints' headers that hold keys, as settings have them. */
const keyHeaders = (endpoints: Settings["endpoints"]): string[] =>
  Object.values(endpoints)
    .flatMap(({ headers = {} }) => Object.entries(headers))
    .flatMap(([name, value]) => ([name, ...findVariables(value)].some((each) => KEY_HEADER.test(each)) ? value : []));

const keyVariables = ({ endpoints }: Pick<Settings, "endpoints">): string[] => [
  ...Object.values(PRESETS).flatMap((preset) => preset.keyVariables),
  ...Object.values(endpoints).flatMap(({ keyVariable }) => keyVariable ?? []),
  ...keyHeaders(endpoints).flatMap(findVariables),
  ...OTHER_KEYS,
];

export function providerKeys(env: Environment, settings: Pick<Settings, "endpoints">): Secret[] {
  const set = keyVariables(settings).map((name) => ({ name, value: env.variables[name] ?? "" }));
  const saved = Object.entries(savedKeys(env)).map(([name, value]) => ({ name, value }));
  // Without its scheme, such as Bearer.
  const written = keyHeaders(settings.endpoints).flatMap((value) =>
    value.includes("${") ? [] : { name: "HEADER", value: value.replace(/^\w+ /, "") },
  );
  return [...set, ...saved, ...written]
    .map(({ name, value }) => ({ name, value: value.trim() }))
    .filter(({ value }) => value.length >= SHORTEST_KEY && !PLACEHOLDER.test(value));
}

/** The launching environment and the `env` setting, less every key under any name. */
export function childEnvironment(env: Environment, settings: Pick<Settings, "endpoints" | "env">): NodeJS.ProcessEnv {
  const names = keyVariables(settings);
  const keys = providerKeys(env, settings);
  const all = Object.entries({ ...env.variables, ...settings.env });
  return Object.fromEntries(
    all.filter(([name, value]) => !names.includes(name) && !keys.some((key) => value?.includes(key.value))),
  );
}
