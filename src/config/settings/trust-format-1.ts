// A trust record of format 1 is one hash of a file's sensitive settings, as Kerf 0.1.0 read them. The fields below, and
// their order, are part of that format.
import { isRecord } from "../../base/text.ts";
import { hashOf } from "../../workspace/files.ts";
import type { SettingsValues } from "./schema.ts";

/** `true` takes a value whole, `[shape]` is a list, and `*` stands for any name. */
type Shape = true | [Shape] | { [field: string]: Shape };

const whole = (fields: string): Record<string, Shape> =>
  Object.fromEntries(fields.split(" ").map((name) => [name, true]));

const shapeWith = (hookFields: string, serverFields = ""): Shape => ({
  ...whole("model allowNetwork env"),
  endpoints: { "*": whole("baseUrl wire keyVariable reasoning outputCapField") },
  models: { "*": { price: whole("input output cacheRead cacheWrite"), ...whole("window maxOutput textToolCalls") } },
  timeoutSeconds: true,
  hooks: { "*": [{ matcher: true, hooks: [whole(hookFields)] }] },
  mcpServers: { "*": whole(`type command args env url headers timeout disabled ${serverFields}`.trim()) },
  permissions: whole("allow additionalDirectories defaultMode"),
});

const HASHED = shapeWith("type command timeout if");
/** These further fields change neither what runs nor with what input. */
const COVERED = shapeWith("type command timeout if async asyncRewake once statusMessage shell", "oauth");

function pick(value: unknown, shape: Shape): unknown {
  if (shape === true) return value;
  if (Array.isArray(shape)) return Array.isArray(value) ? value.map((item) => pick(item, shape[0])) : value;
  if (!isRecord(value)) return value;
  const names = shape["*"] ? Object.keys(value) : Object.keys(shape).filter((name) => name in value);
  return Object.fromEntries(names.map((name) => [name, pick(value[name], shape["*"] ?? shape[name] ?? true)]));
}

const withoutEmpty = (values: object): object =>
  Object.fromEntries(
    Object.entries(values).filter(([, value]) => typeof value !== "object" || Object.keys(value ?? {}).length > 0),
  );

/**
 * The hash is blind to a hook's `args` and a server's `cwd`, so a pull could have put anything there. Such a program is
 * not covered, unless `cwd` names the folder in which it ran anyway.
 */
function pickCovered(values: SettingsValues): SettingsValues {
  const covered = pick(values, COVERED) as SettingsValues;
  for (const [name, server] of Object.entries(covered.mcpServers ?? {})) {
    const cwd = values.mcpServers?.[name]?.cwd;
    if (cwd === "." || cwd === "./") server.cwd = cwd;
  }
  return covered;
}

/** The part of a file's settings that the record vouches for: nothing, if they have changed. */
export function coveredByFormat1(values: SettingsValues, hash: string): SettingsValues {
  const { permissions = {}, ...rest } = pick(values, HASHED) as SettingsValues;
  if (permissions.defaultMode === "read-only") delete permissions.defaultMode;
  const hashed = withoutEmpty({ ...rest, permissions: withoutEmpty(permissions) });
  return hashOf(JSON.stringify(hashed)) === hash ? pickCovered(values) : {};
}
