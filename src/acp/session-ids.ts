// Editors open a session with each panel, and load it again after a restart. One that got no prompt has no log, so that
// it stays out of lists and of --continue. Its id ends in a checksum instead, which tells it from a mistaken one.
import { fingerprint, newSessionId } from "../store/sessions.ts";

/** The last group of a UUID. */
const CHECKSUM_DIGITS = 12;

function withChecksum(id: string, root: string): string {
  const random = id.slice(0, -CHECKSUM_DIGITS);
  return random + fingerprint(random + root).slice(0, CHECKSUM_DIGITS);
}

export const makeSessionId = (root: string): string => withChecksum(newSessionId(), root);

export const wasGivenFor = (root: string, sessionId: string): boolean =>
  /^[\da-f-]{36}$/.test(sessionId) && sessionId === withChecksum(sessionId, root);
