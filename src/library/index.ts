// `kerf-agent`: the whole agent, with its tools, sandbox, settings and stored sessions.
import * as z from "zod/mini";
import { coding } from "../profiles/coding.ts";
import { research } from "../profiles/research.ts";
import { readEnvironment } from "../config/environment.ts";
import { type Result, buildResult } from "../report/result.ts";
import { Session } from "../agent/session.ts";
import { type Mode, MODES } from "../core/entries.ts";
import { UsageError } from "../base/errors.ts";
import { type Effort, EFFORTS } from "../core/model.ts";
import { adaptModel, adaptTools } from "./adapt.ts";
import { wrapCallbacks } from "./callbacks.ts";
import { callback, check, COMMON_FIELDS, type Fields, only, ownModel, text, wholeNumber } from "./check-options.ts";
import type { CommonOptions, Model } from "./types.ts";

export type { Result } from "../report/result.ts";
export type { Entry } from "../core/entries.ts";
export type { Model, Tool } from "./types.ts";

/** Most of these are the command's flags of the same name. */
export interface RunOptions extends CommonOptions {
  /** The workspace. Default: the current folder. */
  root?: string;
  addDirs?: string[];
  /** `PROVIDER/ID`, or your own. Default: as for the command. */
  model?: string | Model;
  effort?: Effort;
  contextWindow?: number;
  /** Read-only research with checked citations, as `kerf ask`. */
  research?: boolean;
  /** The permission mode. */
  mode?: Mode;
  /** Change nothing, and answer with a plan. */
  plan?: boolean;
  allow?: string[];
  deny?: string[];
  allowNetwork?: boolean;
  /** Trust the project's settings for this run. */
  trust?: boolean;
  /** The task is done only when this command passes. With `false`, Kerf runs no tests of its own either. */
  check?: string | false;
  /** A result that is `unproven` is not done. */
  requireProof?: boolean;
  /** A check may pass only because the tests changed. */
  allowTestChanges?: boolean;
  /** It must also pass with the tests as the run found them. */
  strict?: boolean;
  /** Try afresh, up to this many times, until `check` passes. */
  attempts?: number;
  /** Run the attempts side by side. */
  parallel?: boolean;
  /** A session's id, name or path, or `latest`. */
  resume?: string;
  fork?: boolean;
  name?: string;
  mcpConfig?: string[];
  /** Stands in for `process.env` as a whole: keys, `KERF_HOME`, `PATH`, and what commands get. */
  env?: Record<string, string | undefined>;
  /** Gets warnings from before and after the run. Those of the run itself are `notice` entries. */
  onWarning?: (message: string) => void;
}

const texts = z.array(text);
const flag = z.boolean();
const optionsSchema = only({
  root: text,
  addDirs: texts,
  model: z.unknown(),
  effort: z.enum(EFFORTS),
  contextWindow: wholeNumber(1000),
  research: flag,
  mode: z.enum(MODES),
  plan: flag,
  allow: texts,
  deny: texts,
  allowNetwork: flag,
  trust: flag,
  check: z.union([text, z.literal(false)], "must be a command, or false"),
  requireProof: flag,
  allowTestChanges: flag,
  strict: flag,
  attempts: wholeNumber(1),
  parallel: flag,
  resume: text,
  fork: flag,
  name: text,
  mcpConfig: texts,
  env: z.object({}),
  onWarning: callback,
  ...COMMON_FIELDS,
} satisfies Fields<RunOptions>);

/**
 * Does one task, in a new session or a resumed one. A limit, an abort or a provider's failure is a result's `reason`.
 * Wrong options, settings or session reject with an error named `UsageError`, before any request.
 */
export async function run(prompt: string, options: RunOptions = {}): Promise<Result> {
  check("The prompt", prompt, text);
  check("options", options, optionsSchema);
  const { model, tools } = options;
  check("options.model", model, typeof model === "object" ? ownModel : z.optional(text));
  const profile = options.research ? research : coding;
  const misplaced = (["tools", "check", "strict", "attempts", "addDirs", "allowNetwork", "mcpConfig"] as const).find(
    (name) => options[name],
  );
  if (misplaced && !profile.extensible) throw new UsageError(`options.${misplaced} does not apply to ${profile.name}.`);

  const callbacks = wrapCallbacks(options);
  const { signal, host, warn } = callbacks;
  const session = await Session.open(
    readEnvironment(options.env),
    {
      ...options,
      profile,
      once: true,
      check: options.check === false ? "" : options.check,
      model: typeof model === "object" ? adaptModel(model) : model,
      tools: adaptTools(tools),
    },
    { ...host, warn, signal },
  );
  session.subscribe(callbacks.onEntry);
  const stop = await session.run({ text: prompt }, signal).finally(() => session.close());
  callbacks.rethrow();
  return buildResult(stop, session);
}
