// The commands that set the terms of the next turns: mode, model, effort and check.
import { UsageError } from "../../base/errors.ts";
import { defaultSettings } from "../../config/settings/load.ts";
import { keepDefaults } from "../../models/defaults.ts";
import { hostedProviders } from "../../models/hosted-providers.ts";
import { autoOffer } from "../../models/local-choice.ts";
import { describeModel, namedModels, reachableModels } from "../../models/reachable.ts";
import { effortNamed, listEfforts, MODE_NOTES, modeOf, setMode, USUAL_EFFORT } from "../hosting/controls.ts";
import type { ChoiceList, CommandHost, SlashCommands } from "./host.ts";

export const LOCAL_MODEL = "local/auto";
const KEEP_IT = "/default keeps it for later sessions.";

export async function useModel(host: CommandHost, model: string): Promise<void> {
  await host.sessions.setModel(model);
  host.say(`The model is ${host.sessions.active.modelName}. ${KEEP_IT}`, "quiet");
}

async function listModels(host: CommandHost, signal: AbortSignal): Promise<ChoiceList> {
  const { env, current } = host.sessions;
  const providers = current?.configuration ?? { env, settings: defaultSettings() };
  const { models, problems } = await reachableModels(providers, signal);
  for (const problem of problems) host.say(problem, "quiet");
  const notes = new Map<string, string[]>();
  const add = (name: string, ...more: string[]): unknown => notes.set(name, [...(notes.get(name) ?? []), ...more]);
  if (current) add(current.modelName, "in use");
  for (const name of namedModels(providers)) add(name);
  for (const model of models) add(model.name, ...Object.values(describeModel(model)));
  for (const { model, hasKey } of hostedProviders(env)) if (!hasKey) add(model, "needs a key: /login");
  add(LOCAL_MODEL, autoOffer(env).note);
  return {
    title: "Pick a model, or type PROVIDER/ID. Prices are in / out, for 1M tokens",
    choices: [...notes].map(([value, words]) => ({ value, note: words.filter(Boolean).join(" · ") })),
    typed: /.\/./,
  };
}

async function chooseModel(host: CommandHost, named: string, signal: AbortSignal): Promise<void> {
  if (!named && !host.choose) return host.say(`The model is ${host.sessions.active.modelName}.`);
  const model = named || (await host.choose?.(await listModels(host, signal), signal));
  if (model) await useModel(host, model);
}

async function chooseMode(host: CommandHost, named: string, signal: AbortSignal): Promise<void> {
  const session = host.sessions.active;
  const choices = Object.entries(MODE_NOTES).map(([value, note]) => ({ value, note }));
  const wanted = named || (await host.choose?.({ title: "Which mode?", choices, current: modeOf(session) }, signal));
  if (wanted) setMode(session, wanted);
  host.say(`In ${modeOf(session)} mode, Kerf ${MODE_NOTES[modeOf(session)]}.`, "quiet");
}

async function chooseEffort(host: CommandHost, named: string, signal: AbortSignal): Promise<void> {
  const session = host.sessions.active;
  const levels = listEfforts(session);
  if (!named && levels.length === 0) throw new UsageError(`${session.model.info.id} takes no effort.`);
  const choices = [{ value: USUAL_EFFORT, note: "the model's own" }, ...levels.map((value) => ({ value }))];
  const title = "How hard should the model think?";
  const wanted = named || (await host.choose?.({ title, choices, current: session.effort }, signal));
  if (wanted) host.sessions.setEffort(effortNamed(wanted));
  host.say(`The effort is ${session.effort ?? "the model's own"}. ${KEEP_IT}`, "quiet");
}

export const CHOICE_COMMANDS: SlashCommands = {
  mode: { description: "Choose what Kerf may do unasked", argumentHint: "[MODE]", anyTime: true, run: chooseMode },
  model: { description: "Choose the model", argumentHint: "[MODEL]", run: chooseModel },
  effort: { description: "Choose how hard the model thinks", argumentHint: "[LEVEL]", run: chooseEffort },
  default: {
    description: "Keep this model and effort for later sessions",
    async run(host) {
      const { configuration, modelName, effort } = host.sessions.active;
      host.say(await keepDefaults(configuration, { model: modelName, effort }), "quiet");
    },
  },
  plan: {
    description: "Change nothing until you approve a plan",
    argumentHint: "[TASK]",
    sendsArgument: true,
    async run(host, task, signal) {
      await chooseMode(host, "plan", signal);
      return task ? host.send(task, signal) : undefined;
    },
  },
  check: {
    description: "Set the command that must pass after each turn",
    argumentHint: "[COMMAND | off]",
    run(host, command) {
      if (command) host.sessions.setCheck(command);
      const { next, findsCheck } = host.sessions.active.judge;
      const without = findsCheck ? "The check is the tests that ran, or the project's own" : "There is no check";
      host.say(next ? `The check is: ${next.command}` : `${without}. Set one, as in /check npm test.`, "quiet");
    },
  },
};
