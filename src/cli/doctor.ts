import type { Environment } from "../config/environment.ts";
import { providerKeys } from "../config/keys.ts";
import { Secrets } from "../core/secrets.ts";
import type { Invocation } from "./arguments.ts";
import { diagnose, loadSubject } from "./doctor/checks.ts";
import type { Diagnosis } from "./doctor/finding.ts";
import { print } from "./output.ts";
import { sessionOptions } from "./session-options.ts";
import { watchInterrupts } from "./signals.ts";

const CREDENTIALS_IN_ADDRESS = /(?<=:\/\/)[^/\s]*@/g;

/** The report is meant to be pasted, and a service's error may repeat a key. */
function formatDiagnosis({ topic, level, text }: Diagnosis, secrets: Secrets): string {
  const safe = secrets.mask(text.replace(CREDENTIALS_IN_ADDRESS, ""));
  return `${(level === "ok" ? level : level.toUpperCase()).padEnd(8)} ${topic.padEnd(14)} ${safe}`;
}

export async function doctor(invocation: Invocation, env: Environment): Promise<number> {
  print(`Kerf ${KERF_VERSION} on Node ${process.versions.node}, ${process.platform} ${process.arch}`);
  const found = await loadSubject(env, sessionOptions(invocation));
  const secrets = new Secrets(providerKeys(found.env, found.settings));
  const subject = { ...found, onKey: (value: string) => secrets.add([{ name: "KEY", value }]) };
  let healthy = true;
  async function show(findings: AsyncIterable<Diagnosis>): Promise<void> {
    for await (const finding of findings) {
      print(formatDiagnosis(finding, secrets));
      healthy &&= finding.level !== "problem";
    }
  }

  await show(diagnose(subject));
  if (!invocation.flags.live) return healthy ? 0 : 1;
  const interrupts = watchInterrupts();
  await show((await import("./doctor/live.ts")).tryLive(subject, interrupts.signal));
  return interrupts.exitCode ?? (healthy ? 0 : 1);
}
