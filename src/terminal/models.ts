// /model, /effort and /default.
import { effortNamed, effortsOf, USUAL_EFFORT } from "../agent/controls.ts";
import { UsageError } from "../base/errors.ts";
import { defaultSettings } from "../config/settings/load.ts";
import { keepDefaults } from "../models/defaults.ts";
import { hostedProviders } from "../models/hosted-providers.ts";
import { autoOffer } from "../models/local-choice.ts";
import { describeModel, namedModels, reachableModels } from "../models/reachable.ts";
import type { ChatView } from "./conversation.ts";
import { type Choice, Menu, Picker } from "./dialogs.ts";
import { clean, dim } from "./style.ts";

export const LOCAL_MODEL = "local/auto";

export async function useModel(chat: ChatView, model: string): Promise<void> {
  await chat.sessions.setModel(model);
  chat.say(`The model is ${chat.sessions.active.model.info.id}. /default keeps it for later sessions.`, dim);
  chat.probe();
}

async function modelChoices(chat: ChatView, signal: AbortSignal): Promise<Choice<string>[]> {
  const { env } = chat.place;
  const { current } = chat.sessions;
  const providers = current?.configuration ?? { env, settings: defaultSettings() };
  const { models, problems } = await reachableModels(providers, signal);
  for (const problem of problems) chat.say(problem, dim);
  const notes = new Map<string, string[]>();
  const add = (name: string, ...more: string[]): unknown => notes.set(name, [...(notes.get(name) ?? []), ...more]);
  if (current) add(current.model.info.id, "in use");
  for (const name of namedModels(providers)) add(name);
  for (const model of models) add(model.name, ...Object.values(describeModel(model)));
  for (const { model, hasKey } of hostedProviders(env)) if (!hasKey) add(model, "needs a key: /login");
  add(LOCAL_MODEL, autoOffer(env).note);
  return [...notes].map(([value, words]) => ({ label: clean(value), note: words.filter(Boolean).join(" · "), value }));
}

export async function chooseModel(chat: ChatView, named: string, signal: AbortSignal): Promise<void> {
  if (named) return useModel(chat, named);
  const choices = await modelChoices(chat, signal);
  if (signal.aborted) return;
  const typed = (value: string): Choice<string> | undefined =>
    /.\/./.test(value) ? { label: value, value } : undefined;
  const title = "Pick a model, or type PROVIDER/ID. Prices are in / out, for 1M tokens";
  const model = await chat.surface.ask(new Picker(title, choices, typed), signal);
  if (model) await useModel(chat, model);
}

function pickEffort(chat: ChatView, signal: AbortSignal): Promise<string | undefined> {
  const { effort, model } = chat.sessions.active;
  const levels = effortsOf(chat.sessions.active);
  if (levels.length === 0) throw new UsageError(`${model.info.id} takes no effort.`);
  const choices = [
    { label: USUAL_EFFORT, note: "the model's own", value: USUAL_EFFORT },
    ...levels.map((value) => ({ label: value, value })),
  ];
  const selected = Math.max(
    0,
    choices.findIndex(({ value }) => value === effort),
  );
  return chat.surface.ask(new Menu("How hard should the model think?", choices, { selected }), signal);
}

export async function chooseEffort(chat: ChatView, named: string, signal: AbortSignal): Promise<void> {
  const wanted = named || (await pickEffort(chat, signal));
  if (!wanted) return;
  const effort = effortNamed(wanted);
  chat.sessions.setEffort(effort);
  chat.say(`The effort is ${effort ?? "the model's own"}. /default keeps it for later sessions.`, dim);
}

export async function keepAsDefault(chat: ChatView): Promise<void> {
  const { configuration, model, effort } = chat.sessions.active;
  chat.say(await keepDefaults(configuration, { model: model.info.id, effort }), dim);
}
