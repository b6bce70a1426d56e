// What a sign-in leaves: one file for each server's address, in Kerf's home, which the sandbox hides.
import { mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type {
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import { parseRecord } from "../../base/parse-record.ts";
import { withLock } from "../../workspace/lock.ts";
import { writeAtomically } from "../../workspace/atomic-write.ts";
import { hashOf } from "../../workspace/files.ts";
import { smallText } from "../../workspace/paths.ts";

export interface Credentials {
  client?: StoredOAuthClientInformation;
  tokens?: StoredOAuthTokens;
  discovery?: OAuthDiscoveryState;
  /** What the server last asked for, beyond what the tokens give. The next sign-in requests it. */
  wantedScope?: string;
}

export interface CredentialStore {
  read(): Credentials;
  update(changes: Credentials): void;
}

export interface SharedCredentialStore extends CredentialStore {
  /** Runs `work` while no other call or process does. */
  exclusively(work: () => Promise<void>): Promise<void>;
}

const FORMAT = 1;
const RENEWAL_MS = 60_000;

const pathOf = (kerfHome: string, url: string): string => join(kerfHome, "mcp", `${hashOf(url)}.json`);

export const forgetCredentials = (kerfHome: string, url: string): void =>
  rmSync(pathOf(kerfHome, url), { force: true });

/** It reads the file each time, since another Kerf may have renewed the tokens. A damaged one counts as none. */
export function savedCredentials(kerfHome: string, url: string): SharedCredentialStore {
  const path = pathOf(kerfHome, url);
  function read(): Credentials {
    const { format, ...credentials } = parseRecord(smallText(path)) ?? {};
    return format === FORMAT ? credentials : {};
  }
  return {
    read,
    exclusively: (work) => withLock(`${path}.lock`, work, RENEWAL_MS),
    update(changes) {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      writeAtomically(path, Buffer.from(`${JSON.stringify({ format: FORMAT, ...read(), ...changes })}\n`), 0o600);
    },
  };
}

export function unsavedCredentials(credentials: Credentials): CredentialStore {
  return { read: () => credentials, update: (changes) => Object.assign(credentials, changes) };
}
