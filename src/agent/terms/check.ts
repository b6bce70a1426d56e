import { UsageError } from "../../base/errors.ts";
import type { Settings } from "../../config/settings/load.ts";
import type { CheckTerms } from "../../core/verdict.ts";
import type { State } from "../../core/state.ts";
import type { SessionOptions } from "../options.ts";

/** The check that a session starts with: the user's own, else that of a plan that waits, else the settings'. */
export function chooseCheck(options: SessionOptions, settings: Settings, resumed: State): CheckTerms | undefined {
  const planned = resumed.planning ? resumed.check : undefined;
  const command = options.check ?? planned?.command ?? settings.check;
  const strict = options.strict ?? planned?.strict;
  if (command === "" && options.once && (strict || options.requireProof))
    throw new UsageError(`${strict ? "--strict" : "--require-proof"} needs a check, and --no-check turns checks off.`);
  if (strict && options.allowTestChanges)
    throw new UsageError("--strict refuses what --allow-test-changes allows. Choose one.");
  // In a conversation, a project's standing check has nothing to say to a question.
  const afterChanges = !options.once && options.check === undefined && !planned;
  return command ? { command, strict, afterChanges: afterChanges || undefined } : undefined;
}
