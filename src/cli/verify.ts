// `kerf verify`: the verdict on the uncommitted change or a branch, with no model.
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { UsageError } from "../base/errors.ts";
import { orAfter } from "../base/signals.ts";
import { messageOf } from "../base/text.ts";
import type { Configuration } from "../config/bounds.ts";
import { loadConfiguration } from "../config/configuration.ts";
import type { Environment } from "../config/environment.ts";
import type { Receipt, StopDraft } from "../core/entries.ts";
import { isDone } from "../core/verdict.ts";
import { outcomeLine, receiptLines } from "../report/receipt.ts";
import { buildResult, stopWithoutCalls } from "../report/result.ts";
import { Checkout } from "../verify/checkout.ts";
import { type Invocation, numberFlag, wantsJson } from "./arguments.ts";
import { reportEarlyStop } from "./early-stop.ts";
import type { FlagValues } from "./flags.ts";
import { print, printJson, report, showStatus, warn } from "./output.ts";
import { readPipedInput } from "./piped-input.ts";
import { watchInterrupts } from "./signals.ts";

async function judge(
  checkout: Checkout,
  { settings }: Configuration,
  flags: FlagValues,
  signal: AbortSignal,
): Promise<{ receipt: Receipt; isDone: boolean }> {
  const { allow, deny, strict, check = settings.check || undefined } = flags;
  if (check === undefined && settings.grants.some(({ values, standing }) => values.check && standing === "new"))
    warn("The project's check is not in force until `kerf trust`, or with --trust.");
  if (process.stderr.isTTY) showStatus("Running the tests, with and without the change…");
  const receipt = await checkout.prove({ check, allow, deny, allowNetwork: flags["allow-network"], warn }, signal);
  if (process.stderr.isTTY) showStatus("");
  const demands = { strict, requireProof: flags["require-proof"], allowTestChanges: flags["allow-test-changes"] };
  // A check that the user named must pass, so it must run.
  return { receipt, isDone: isDone(receipt, demands) && (check === undefined || Boolean(receipt.check?.passed)) };
}

async function writeMarkdown(receipt: Receipt, file: string, env: Environment): Promise<void> {
  const text = (await import("../report/verdict-markdown.ts")).verdictMarkdown(receipt);
  if (file === "-") return print(text.trimEnd());
  try {
    writeFileSync(resolve(env.cwd, file), text);
  } catch (error) {
    throw new UsageError(`--markdown can't write ${file}: ${messageOf(error)}`);
  }
}

function checkFlags(flags: FlagValues): void {
  if (flags.strict && flags["allow-test-changes"])
    throw new UsageError("--strict refuses what --allow-test-changes allows. Choose one.");
  if (flags.markdown === "-" && wantsJson(flags))
    throw new UsageError("Standard output takes JSON or Markdown, not both. Give --markdown a file.");
  if (flags.hook && (flags.markdown || flags["output-format"]))
    throw new UsageError("--hook answers in Claude Code's own format, and takes no other.");
}

export async function verify({ flags }: Invocation, env: Environment): Promise<number> {
  checkFlags(flags);
  const { base, markdown } = flags;
  const startedAt = performance.now();
  const interrupts = watchInterrupts();
  const signal = orAfter(Math.floor(1000 * (numberFlag(flags, "max-seconds", 0.1) ?? Infinity)), interrupts.signal);
  const configuration = await loadConfiguration(env, flags);
  if (flags.hook) {
    const answer = await (
      await import("../verify/stop-hook.ts")
    ).answerHook({
      configuration,
      input: await readPipedInput(!process.stdin.isTTY, signal),
      base,
      judge: (checkout) => judge(checkout, configuration, flags, signal),
      signal,
    });
    if (answer) printJson(answer);
    return 0;
  }

  configuration.settings.warnings.forEach(warn);
  const checkout = await Checkout.open(configuration, base, signal).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
  if (!checkout) return reportEarlyStop(flags, "Stopped while reading the change.", interrupts.exitCode);
  try {
    if (!checkout.hasChanges)
      throw new UsageError(
        base === undefined
          ? "There is no uncommitted change to verify. For a branch, give --base, as in --base main."
          : `Nothing has changed since this branch left "${base}", so there is nothing to verify.`,
      );
    const { receipt, isDone: complete } = await judge(checkout, configuration, flags, signal);
    const cut = signal.aborted && (interrupts.exitCode ? "interrupted" : "max_seconds");
    const reason = cut || (complete ? "completed" : "check_failed");
    const stop: StopDraft = {
      ...stopWithoutCalls(reason, Math.round(performance.now() - startedAt)),
      answer: receipt.summary ?? "",
      detail: reason === "check_failed" ? receipt.summary : undefined,
      receipt,
    };
    (wantsJson(flags) || markdown === "-" ? report : print)(receiptLines(stop).join("\n"));
    if (cut) report(outcomeLine(stop) ?? "");
    if (markdown) await writeMarkdown(receipt, markdown, env);
    if (wantsJson(flags)) printJson(buildResult(stop));
    return interrupts.exitCode ?? (stop.complete ? 0 : 3);
  } finally {
    await checkout.close();
  }
}
