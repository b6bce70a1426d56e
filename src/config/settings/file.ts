import { resolve } from "node:path";
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import * as z from "zod/mini";
import { UsageError } from "../../base/errors.ts";
import { isRecord, messageOf } from "../../base/text.ts";
import { describeIssue } from "../../base/validation.ts";
import { readConfigText } from "../../workspace/files.ts";
import { lineAt } from "../../workspace/lines.ts";
import { type SandboxRules, sandboxRules } from "./claude-sandbox.ts";
import { MODE_NAMES, modeNamed } from "./modes.ts";
import { serverPattern, settingsSchema, type SettingsValues } from "./schema.ts";

export interface SettingsFile {
  path: string;
  values: SettingsValues;
  /** It is another program's. */
  foreign: boolean;
  /** Keys that Kerf does not support, as dotted paths. */
  unsupported: string[];
  sandbox?: SandboxRules;
  /** `file:line` of a value, or of the nearest thing around it. */
  where(keys: readonly PropertyKey[]): string;
}

/** JSON with comments and trailing commas. Undefined for a file with nothing else in it. */
export function parseJsonc(path: string, text: string): Node | undefined {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const what = printParseErrorCode(error.error)
      .replace(/(?<=.)[A-Z]/g, " $&")
      .toLowerCase();
    throw new UsageError(`${path}:${lineAt(text, error.offset)}: this is not valid JSON (${what}).`);
  }
  if (tree && tree.type !== "object")
    throw new UsageError(`${path}:${lineAt(text, tree.offset)}: settings must be a JSON object.`);
  return tree;
}

/** A second `deny` would silently replace the first. Keys such as "//" are comments, and may repeat. */
function repeatedKey(node: Node): Node | undefined {
  const keys = node.type === "object" ? (node.children ?? []).map((property) => property.children?.[0]) : [];
  const seen = new Set<unknown>();
  for (const key of keys) {
    if (seen.has(key?.value) && /^\w/.test(String(key?.value))) return key;
    seen.add(key?.value);
  }
  return node.children?.map(repeatedKey).find(Boolean);
}

/** Kerf's own files are held to the schema. In another program's, what Kerf can't read need not be a mistake. */
export interface Dialect {
  /** The top-level keys that count. Default: all. */
  only?: readonly string[];
  foreign?: boolean;
  /** The text was cut out of the file, so its lines are not the file's. */
  excerpt?: boolean;
}

type Keys = readonly PropertyKey[];

/** Fields of a hook or a server that change nothing in how it runs, or that only another program's screen uses. */
const INERT = /^(\W|_|(description|name|id|title|note|comment|icon|alwaysLoad|alwaysAllow|autoApprove|rewake\w+)$)/;

const valueAt = (values: unknown, keys: Keys): unknown =>
  keys.reduce((value, key) => (value as Record<PropertyKey, unknown> | undefined)?.[key], values);

/** The hook, group of hooks or server that a value is part of, and what stands in for one that can't be read. */
function programAround(keys: Keys): { keys: Keys; blank: unknown } | undefined {
  if (keys[0] === "mcpServers" && keys.length >= 2) return { keys: keys.slice(0, 2), blank: {} };
  if (keys[0] !== "hooks" || keys.length < 3) return undefined;
  return keys.length >= 5 ? { keys: keys.slice(0, 5), blank: {} } : { keys: keys.slice(0, 3), blank: { hooks: [{}] } };
}

/** Gives a restriction that is written in an odd form its safer reading. */
function mendRestrictions(given: Record<string, unknown>, unsupported: string[]): void {
  const { disabledMcpjsonServers: names, permissions } = given;
  for (const [key, value] of Object.entries(given)) {
    if (/^(disableAllHooks|allowManaged\w+Only)$/.test(key)) given[key] = Boolean(value) && value !== "false";
    if (!/^(allowed|denied)McpServers$/.test(key)) continue;
    given[key] = [value ?? []].flat().filter((entry, at) => {
      const { success } = z.safeParse(serverPattern, entry);
      if (!success) unsupported.push(`${key}.${at}`);
      return success;
    });
  }
  if (names !== undefined) given.disabledMcpjsonServers = [names ?? []].flat().map(String);
  if (!isRecord(permissions)) return;
  if ("defaultMode" in permissions && typeof permissions.defaultMode !== "string")
    permissions.defaultMode = JSON.stringify(permissions.defaultMode);
  if ("disableBypassPermissionsMode" in permissions)
    permissions.disableBypassPermissionsMode = Boolean(permissions.disableBypassPermissionsMode);
}

function checkValues(
  given: Record<string, unknown>,
  { only, foreign }: Dialect,
  where: SettingsFile["where"],
): Pick<SettingsFile, "values" | "unsupported" | "sandbox"> {
  const unsupported: string[] = [];
  const flaws: { keys: Keys; flaw: string }[] = [];
  const holderOf = (keys: Keys): Record<PropertyKey, unknown> => (valueAt(given, keys.slice(0, -1)) ?? {}) as never;
  const drop = (keys: Keys): void => {
    const name = String(keys.at(-1));
    const program = programAround(keys.slice(0, -1));
    delete holderOf(keys)[name];
    if (!program) unsupported.push(keys.join("."));
    else if (!INERT.test(name)) flaws.push({ keys: program.keys, flaw: `Kerf does not support its field ${name}` });
  };
  const sandbox = foreign && (only?.includes("permissions") ?? true) ? sandboxRules(given.sandbox) : undefined;
  for (const key of Object.keys(given)) if (only && !only.includes(key) && key !== "$schema") drop([key]);
  if (foreign) mendRestrictions(given, unsupported);
  for (const issue of z.safeParse(settingsSchema, given, { reportInput: true }).error?.issues ?? []) {
    const program = foreign ? programAround(issue.path) : undefined;
    if (issue.code === "unrecognized_keys") {
      for (const key of issue.keys) drop([...issue.path, key]);
    } else if (program) {
      holderOf(program.keys)[program.keys.at(-1) ?? ""] = program.blank;
      flaws.push({ keys: program.keys, flaw: describeIssue(issue) });
    } else if (foreign && /^(hooks\.|enabledPlugins|statusLine)/.test(issue.path.join("."))) {
      drop(issue.path);
    } else {
      throw new UsageError(`${where(issue.path)}: ${describeIssue(issue)}.`);
    }
  }
  const values: SettingsValues = z.parse(settingsSchema, given);
  for (const kind of ["allow", "deny"] as const)
    if (sandbox?.[kind].length)
      values.permissions = { ...values.permissions, [kind]: [...(values.permissions?.[kind] ?? []), ...sandbox[kind]] };
  for (const { keys, flaw } of flaws) {
    const program = valueAt(values, keys) as { flaw?: string; hooks?: { flaw?: string }[] } | undefined;
    for (const each of program?.hooks ?? (program ? [program] : [])) each.flaw ??= flaw;
  }
  const mode = values.permissions?.defaultMode;
  if (mode !== undefined && !foreign && !modeNamed(mode))
    throw new UsageError(
      `${where(["permissions", "defaultMode"])}: permissions.defaultMode must be one of ${MODE_NAMES.join(", ")}.`,
    );
  return { values, unsupported, sandbox };
}

/** Throws a UsageError that names the line. */
export function parseSettings(path: string, text: string, dialect: Dialect = {}): SettingsFile {
  const tree = parseJsonc(path, text);
  const repeated = tree && repeatedKey(tree);
  if (repeated)
    throw new UsageError(`${path}:${lineAt(text, repeated.offset)}: "${String(repeated.value)}" is set twice.`);
  const where = (keys: Keys): string => {
    if (dialect.excerpt) return path;
    const node = tree && findNodeAtLocation(tree, keys as (string | number)[]);
    return node || keys.length === 0 ? `${path}:${lineAt(text, node?.offset ?? 0)}` : where(keys.slice(0, -1));
  };
  const given = JSON.parse(JSON.stringify(tree ? getNodeValue(tree) : {})) as Record<string, unknown>;
  return { path, foreign: dialect.foreign ?? false, where, ...checkValues(given, dialect, where) };
}

/** Undefined if there is no such file. */
export async function readSettingsFile(path: string, dialect?: Dialect): Promise<SettingsFile | undefined> {
  const refuse = (problem: unknown): never => {
    throw new UsageError(messageOf(problem));
  };
  // A deny rule that is misread would not hold.
  const text = await readConfigText(path, refuse).catch(refuse);
  return text === undefined ? undefined : parseSettings(path, text, dialect);
}

/** A flag's value: JSON text, or a file's path. */
export async function readGivenSettings(
  flag: string,
  given: string,
  cwd: string,
  dialect: Dialect,
): Promise<SettingsFile> {
  if (given.trimStart().startsWith("{")) return parseSettings(flag, given, dialect);
  const path = resolve(cwd, given);
  const file = await readSettingsFile(path, dialect);
  if (!file) throw new UsageError(`${flag} ${path} does not exist.`);
  return file;
}
