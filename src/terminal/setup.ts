// Getting a session and a model: the start, the first run, /login and /resume.
import { coding } from "../profiles/coding.ts";
import { readRecording, findSessions } from "../report/recording.ts";
import { hostedProviders } from "../models/hosted-providers.ts";
import { keysPath, saveKey } from "../config/keys.ts";
import { autoOffer } from "../models/local-choice.ts";
import { NoModelError } from "../models/choose.ts";
import type { Session } from "../agent/session.ts";
import { UsageError } from "../base/errors.ts";
import { count, oneLine } from "../base/text.ts";
import { attempt } from "../workspace/paths.ts";
import type { ChatView } from "./conversation.ts";
import { type Choice, Menu, Picker, TextQuestion } from "./dialogs.ts";
import { readPrompts } from "./earlier-prompts.ts";
import { LOCAL_MODEL, useModel } from "../agent/commands/choices.ts";
import { askForTrust } from "./trust.ts";
import { clean, table } from "./style.ts";

const RECAP = { turns: 3, entries: 150 };

function ago(ms: number): string {
  const minutes = Math.floor((Date.now() - ms) / 60_000);
  if (minutes < 60) return minutes < 1 ? "just now" : `${minutes} min ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${count(Math.floor(minutes / 1440), "day")} ago`;
}

/** Shows the latest turns of a session that has any. */
export function recap(chat: ChatView, session: Session): void {
  if (session.rewoundPrompt) chat.surface.restoreDraft(session.rewoundPrompt);
  if (!session.state.terms) return;
  const { entries } = readRecording(session.logPath);
  const starts = entries.flatMap(({ event }, at) => (event === "run" ? at : []));
  const from = Math.max(starts.at(-RECAP.turns) ?? 0, entries.length - RECAP.entries);
  const hidden = entries.slice(0, from).some(({ event }) => event === "user");
  chat.say(
    `Resumed ${session.id.slice(0, 8)}.${hidden ? " These are its latest turns; /trace has them all." : ""}`,
    "quiet",
  );
  const first = entries.findIndex(({ event }, at) => at >= from && (event === "run" || event === "request"));
  for (const entry of first < 0 ? [] : entries.slice(first)) chat.transcript.entry(entry, session);
  chat.transcript.settle();
}

/** Resolves to a log's path, or to undefined if the user picks none. */
async function pickSession(chat: ChatView, signal: AbortSignal): Promise<string | undefined> {
  const { env, root } = chat.place;
  const others = findSessions(env, root).here.filter(
    ({ id, profile }) => id !== chat.sessions.current?.id && (profile ?? coding.name) === coding.name,
  );
  if (others.length === 0) {
    chat.say("There is no earlier session in this folder.");
    return undefined;
  }
  const choices = others.map(({ id, name, title, modifiedMs, path }) => ({
    label: clean(`${name ? `[${oneLine(name, 40)}] ` : ""}${title || "(no prompt)"}`),
    note: clean(`${ago(modifiedMs)} · ${id.slice(0, 8)}`),
    value: path,
    searched: () => attempt(() => readPrompts(path)) ?? [],
  }));
  return chat.surface.ask(new Picker("Resume a session", choices), signal);
}

export async function resume(chat: ChatView, named: string, signal: AbortSignal): Promise<void> {
  const reference = named || (await pickSession(chat, signal));
  if (reference) recap(chat, await chat.sessions.open({ resume: reference }));
}

export async function login(chat: ChatView, signal: AbortSignal): Promise<void> {
  const { env } = chat.place;
  const choices = hostedProviders(env).map((value) => ({
    label: value.name,
    note: value.hasKey ? "has a key" : "",
    value,
  }));
  const provider = await chat.surface.ask(new Menu("Whose key is it?", choices), signal);
  if (!provider) return;
  const key = await chat.surface.ask(new TextQuestion(`Paste your ${provider.name} key`, { secret: true }), signal);
  if (!key) return;
  if (/[^!-~]/.test(key)) throw new UsageError("That has a space or a character that no key has, so it was not saved.");
  saveKey(env, provider.variable, key);
  const overridden = env.variables[provider.variable] ? ` While ${provider.variable} is set, it is used instead.` : "";
  chat.say(`Saved in ${keysPath(env)}, which only you can read.${overridden}`);
  // Choosing the model again is what makes it read the new key.
  await useModel(chat, chat.sessions.current?.modelName ?? provider.model);
}

/** For an editor, which takes the exit code 0 to mean that the user has signed in. */
export async function loginAndQuit(chat: ChatView, signal: AbortSignal): Promise<void> {
  await login(chat, signal).catch((error: unknown) => chat.fail(error));
  chat.quit(chat.sessions.current ? 0 : 1);
}

async function firstRun(chat: ChatView, signal: AbortSignal): Promise<void> {
  chat.say("Kerf needs a model. There are three ways to give it one:");
  const ways = [
    ["A key", "Set ANTHROPIC_API_KEY, OPENAI_API_KEY or another, or use /login."],
    ["Your server", "/model ollama/NAME, or set KERF_BASE_URL and use compat/NAME."],
    ["This machine", `/model ${LOCAL_MODEL} needs no key, but is slower and less able.`],
  ] as const;
  chat.surface.print(table(ways, chat.surface.width));
  const { name, note } = autoOffer(chat.place.env);
  const choices: Choice<string>[] = [
    { label: "Paste a key", value: "key" },
    { label: `Run ${name} on this machine`, note, value: "local" },
    { label: "Not now", value: "later" },
  ];
  const chosen = await chat.surface.ask(new Menu("How do you want to start?", choices, { interrupts: true }), signal);
  if (chosen === "key") await login(chat, signal);
  if (chosen === "local") await useModel(chat, LOCAL_MODEL);
  chat.probe();
}

/** Opens the session that the command line asks for. Anything wrong with it but a missing model ends Kerf. */
export async function begin(chat: ChatView, pick: boolean, signal: AbortSignal): Promise<void> {
  try {
    await askForTrust(chat, signal);
    const picked = pick ? await pickSession(chat, signal) : undefined;
    const instead = picked ? { resume: picked } : { resume: undefined, fork: undefined, rewind: undefined };
    recap(chat, await chat.sessions.open(pick ? instead : {}));
    chat.probe();
  } catch (error) {
    if (error instanceof NoModelError) return firstRun(chat, signal);
    if (signal.aborted) chat.quit(130);
    else chat.fail(error);
  }
}
