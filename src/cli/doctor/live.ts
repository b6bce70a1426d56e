// `kerf doctor --live`: what only the user's own machine and key can show.
import { messageOf } from "../../base/text.ts";
import { computeBounds } from "../../config/bounds.ts";
import { childEnvironment } from "../../config/keys.ts";
import { chooseModel } from "../../models/choose.ts";
import { listSandboxPaths } from "../../permissions/denied-paths.ts";
import { showStatus } from "../output.ts";
import { listModelNames, type Subject } from "./checks.ts";
import { type Diagnosis, problem } from "./finding.ts";
import { tryModel } from "./live-model.ts";
import { tryShell } from "./live-shell.ts";

async function* tryChosenModel(subject: Subject, signal: AbortSignal): AsyncGenerator<Diagnosis> {
  const { options, settings } = subject;
  // The checks before this one have given its warnings.
  const choice = { ...subject, window: options.contextWindow, warn: () => {}, status: showStatus, signal };
  try {
    const chosen = await chooseModel(listModelNames(subject)[0] ?? "", choice);
    try {
      yield* tryModel({ chosen, effort: options.effort ?? settings.effort, signal });
    } finally {
      await chosen.model.close?.();
    }
  } catch (error) {
    yield { topic: "live", ...problem(`The model was not tried. ${messageOf(error)}`) };
  }
}

export async function* tryLive(subject: Subject, signal: AbortSignal): AsyncGenerator<Diagnosis> {
  const { env, settings, options } = subject;
  yield* tryChosenModel(subject, signal);
  if (signal.aborted) return;
  yield* tryShell(listSandboxPaths(computeBounds(subject, options), env.home), childEnvironment(env, settings));
}
