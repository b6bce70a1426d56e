// From the command line to a session's options.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { SessionOptions } from "../agent/options.ts";
import { UsageError } from "../base/errors.ts";
import { isRecord, messageOf } from "../base/text.ts";
import type { Environment } from "../config/environment.ts";
import { research } from "../profiles/research.ts";
import { decodeText } from "../workspace/decode-text.ts";
import { type Invocation, numberFlag } from "./arguments.ts";
import { splitRules } from "./claude-flags.ts";
import type { FlagValues } from "./flags.ts";

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export function sessionOptions({ command, flags }: Invocation): SessionOptions {
  if (flags.continue && flags.resume) throw new UsageError("Give --continue or --resume, not both.");
  const back = numberFlag(flags, "rewind", 1, true);
  if (back && !flags.continue && flags.resume === undefined)
    throw new UsageError("--rewind goes back in a session. Add --continue or --resume.");
  const id = flags["session-id"];
  if (id && !UUID.test(id)) throw new UsageError(`--session-id needs a UUID, not "${id}". --name takes any name.`);
  const skipsPermissions = flags["dangerously-skip-permissions"];
  if (skipsPermissions && flags["permission-mode"] === "read-only")
    throw new UsageError("Give --dangerously-skip-permissions or read-only mode, not both.");
  if (flags["no-check"] && flags.check !== undefined) throw new UsageError("Give --check or --no-check, not both.");
  const listed = (lists: string[] = []): string[] => lists.flatMap(splitRules);
  return {
    profile: command === "ask" ? research : undefined,
    root: flags.root,
    addDirs: flags["add-dir"],
    model: flags.model,
    effort: flags.effort,
    contextWindow: numberFlag(flags, "context-window", 1000, true),
    mode: skipsPermissions ? "danger-full-access" : flags["permission-mode"],
    // A script that lists what is allowed counts on all else being refused.
    asksFirst: flags["allowed-tools"] !== undefined,
    dontAsk: flags["permission-prompts"] === "none",
    plan: flags.plan,
    allow: [...(flags.allow ?? []), ...listed(flags["allowed-tools"])],
    deny: [...(flags.deny ?? []), ...listed(flags["disallowed-tools"])],
    onlyTools: flags.tools && !flags.tools.includes("default") ? listed(flags.tools) : undefined,
    allowNetwork: flags["allow-network"],
    trust: flags.trust,
    check: flags["no-check"] ? "" : flags.check,
    requireProof: flags["require-proof"],
    allowTestChanges: flags["allow-test-changes"],
    strict: flags.strict,
    attempts: numberFlag(flags, "attempts", 1, true),
    parallel: flags.parallel,
    resume: flags.continue || flags.resume === "" ? "latest" : flags.resume,
    fork: flags.fork ?? (flags["fork-session"] && (flags.continue || flags.resume !== undefined)),
    id,
    rewind: back ? { back } : undefined,
    name: flags.name,
    limits: {
      calls: numberFlag(flags, "max-turns", 1, true),
      usd: numberFlag(flags, "max-budget-usd", 0),
      seconds: numberFlag(flags, "max-seconds", 0.1),
    },
    trace: flags.trace,
    mcpConfig: flags["mcp-config"],
    strictMcp: flags["strict-mcp-config"],
    settings: flags.settings,
    pluginDirs: flags["plugin-dir"],
  };
}

/** It may be a pipe, as from `<(…)`. */
async function readFlagFile(path: string, flag: string, env: Environment): Promise<string> {
  let bytes: Buffer;
  try {
    bytes = readFileSync(resolve(env.cwd, path));
  } catch (error) {
    throw new UsageError(`--${flag} can't read ${path}: ${messageOf(error)}`);
  }
  const text = await decodeText(bytes, `--${flag} ${path}`);
  return text.replaceAll("\r\n", "\n");
}

async function promptText(
  flags: FlagValues,
  name: "system-prompt" | "append-system-prompt",
  env: Environment,
): Promise<string | undefined> {
  const path = flags[`${name}-file`];
  if (path === undefined) return flags[name];
  if (flags[name] !== undefined) throw new UsageError(`Give --${name} or --${name}-file, not both.`);
  return readFlagFile(path, `${name}-file`, env);
}

async function readSchema(given: string, env: Environment): Promise<Record<string, unknown>> {
  const text = /^\s*[{["]/.test(given) ? given : await readFlagFile(given, "json-schema", env);
  let schema: unknown;
  try {
    schema = JSON.parse(text);
  } catch (error) {
    throw new UsageError(`--json-schema is not JSON: ${messageOf(error)}`);
  }
  if (!isRecord(schema)) throw new UsageError('--json-schema needs an object, such as {"type":"object"}.');
  return schema;
}

/** For a session that takes prompts: also the options that are text or JSON, which a flag may give as a file. */
export async function promptOptions(invocation: Invocation, env: Environment): Promise<SessionOptions> {
  const { flags } = invocation;
  const schema = flags["json-schema"];
  if (schema && flags.plan) throw new UsageError("A plan is not JSON: give --json-schema or plan mode, not both.");
  return {
    ...sessionOptions(invocation),
    systemPrompt: await promptText(flags, "system-prompt", env),
    appendSystemPrompt: await promptText(flags, "append-system-prompt", env),
    jsonSchema: schema === undefined ? undefined : await readSchema(schema, env),
  };
}
