// A project's settings that run programs, choose an endpoint or widen permissions apply only once the user trusts them.
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { withLock } from "../../workspace/lock.ts";
import { writeAtomically } from "../../workspace/atomic-write.ts";
import { hashOf } from "../../workspace/files.ts";
import { smallText } from "../../workspace/paths.ts";
import type { Project } from "../project.ts";
import type { SettingsFile } from "./file.ts";
import { type Grant, splitByTrust } from "./grants.ts";
import type { SettingsValues } from "./schema.ts";
import { coveredByFormat1 } from "./trust-format-1.ts";

/** `new` has not been put to the user. */
export type Standing = "trusted" | "declined" | "new";

export interface ProjectGrant extends Grant {
  file: string;
  standing: Standing;
}

type TrustRecord =
  | { format: 1; file: string; settings: string }
  | { format: 2; file: string; trusted: string[]; declined: string[] };

/** Keys are sorted, so that the order of the schema is no part of the format. */
const fingerprintValues = (values: SettingsValues): string =>
  hashOf(
    JSON.stringify(values, (_key, value: unknown) =>
      value && typeof value === "object" && !Array.isArray(value)
        ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
        : value,
    ),
  );

/** One record for each file, so that trust given at the top of a repository also holds in its subfolders. */
const recordPath = ({ store }: Project, file: string): string => join(dirname(store), "trust", `${hashOf(file)}.json`);

function readRecord(project: Project, file: string): TrustRecord | undefined {
  try {
    const record = JSON.parse(smallText(recordPath(project, file)) ?? "") as TrustRecord;
    const isWhole =
      record.format === 1 || (record.format === 2 && [record.trusted, record.declined].every(Array.isArray));
    return isWhole && record.file === file ? record : undefined;
  } catch {
    return undefined; // A record that is missing or damaged trusts nothing.
  }
}

/** Says what the user has answered for each grant of a file. */
export function readStandings(
  project: Project,
  { path, values }: Pick<SettingsFile, "path" | "values">,
): (grant: Grant) => Standing {
  const record = readRecord(project, path);
  const { trusted = [], declined = [] } =
    record?.format === 1
      ? {
          trusted: splitByTrust(coveredByFormat1(values, record.settings)).grants.map((grant) =>
            fingerprintValues(grant.values),
          ),
        }
      : (record ?? {});
  return (grant) => {
    const fingerprint = fingerprintValues(grant.values);
    if (trusted.includes(fingerprint)) return "trusted";
    return declined.includes(fingerprint) ? "declined" : "new";
  };
}

/** Stores the standing of each grant. A file's record is replaced, so give all of that file's. */
export async function saveTrust(project: Project, grants: readonly ProjectGrant[]): Promise<void> {
  for (const file of new Set(grants.map((grant) => grant.file))) {
    const those = (wanted: Standing): string[] =>
      grants
        .filter((grant) => grant.file === file && grant.standing === wanted)
        .map(({ values }) => fingerprintValues(values));
    const record: TrustRecord = { format: 2, file, trusted: those("trusted"), declined: those("declined") };
    const path = recordPath(project, file);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    await withLock(`${path}.lock`, () => writeAtomically(path, Buffer.from(`${JSON.stringify(record)}\n`), 0o600));
  }
}
