// `kerf verify --hook`: the verdict on a turn of Claude Code, given as its hooks answer.
import { createHash } from "node:crypto";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../base/errors.ts";
import { parseRecord } from "../base/parse-record.ts";
import type { Configuration } from "../config/bounds.ts";
import type { Receipt } from "../core/entries.ts";
import { verdictRows } from "../report/receipt.ts";
import { findOwnCommits } from "../verdict/git-moves.ts";
import { readBranch, findRepository, readGit } from "../workspace/git.ts";
import { namesIn, smallText, statOf } from "../workspace/paths.ts";
import { Checkout } from "./checkout.ts";

export interface HookRequest {
  configuration: Configuration;
  /** What came on standard input. */
  input: string;
  base?: string;
  judge(checkout: Checkout): Promise<{ receipt: Receipt; isDone: boolean }>;
  signal: AbortSignal;
}

export interface StopHookAnswer {
  decision?: "block";
  /** For the model. */
  reason?: string;
  /** For the user. */
  systemMessage: string;
}

const KEPT_MS = 7 * 86_400_000;
const HAND_BACK =
  "Kerf ran the tests on this change, and it is not done. Mend it. If you can't do that honestly, say so and why.";

/** Where a session's last prompt is noted. The notes of sessions that have long ended go. */
function findNote({ env, project }: Configuration, session: unknown): string {
  const folder = join(env.kerfHome, "cache/verify");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const path of namesIn(folder).map((name) => join(folder, name)))
    if (Date.now() - (statOf(path)?.mtimeMs ?? 0) > KEPT_MS) rmSync(path, { force: true });
  return join(
    folder,
    createHash("sha256")
      .update(JSON.stringify([project.root, session]))
      .digest("hex"),
  );
}

/**
 * At a prompt it notes how the checkout stands. At a stop it judges a turn that has changed it, the turn's commits
 * included. It sends the model back once at most. Undefined where there is nothing to say.
 */
export async function answerHook(request: HookRequest): Promise<StopHookAnswer | undefined> {
  const { configuration, signal } = request;
  const {
    hook_event_name: event,
    session_id: session,
    stop_hook_active: wasSentBack,
  } = parseRecord(request.input) ?? {};
  if (event !== "Stop" && event !== "UserPromptSubmit")
    throw new UsageError("--hook needs the JSON of a Stop or UserPromptSubmit hook on standard input.");
  // The hook may be set for every folder.
  const repository = findRepository(configuration.project.root);
  if (!repository) return undefined;
  const notePath = findNote(configuration, session);
  const branch = readBranch(repository);
  const note = (event === "Stop" && parseRecord(smallText(notePath) ?? "")) || {};
  const place = { cwd: repository.top, env: configuration.env.variables, writable: [repository.top], signal };
  const atPrompt = note.branch === branch && typeof note.head === "string" ? note.head : undefined;
  const own = atPrompt ? await findOwnCommits(place, "HEAD", [atPrompt]) : undefined;
  const checkout = await Checkout.open(configuration, request.base ?? (own?.hasPulled ? own.start : atPrompt), signal);
  try {
    if (event === "UserPromptSubmit") {
      const head = (await readGit(place, ["rev-parse", "--verify", "HEAD"]))?.trim();
      writeFileSync(notePath, JSON.stringify({ branch, head, fingerprint: checkout.fingerprint }));
      return undefined;
    }
    if (!checkout.hasChanges || checkout.fingerprint === note.fingerprint) return undefined;
    const { receipt, isDone } = await request.judge(checkout);
    const rows = verdictRows(receipt).map(({ text }) => text);
    const systemMessage = `Kerf: ${rows.join("\n")}`;
    if (isDone || wasSentBack) return { systemMessage };
    return { decision: "block", reason: [HAND_BACK, ...rows].join("\n"), systemMessage };
  } finally {
    await checkout.close();
  }
}
