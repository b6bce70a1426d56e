// The checks of `kerf doctor`. None sends a prompt, and none shows a key.
import { accessSync, constants, mkdirSync } from "node:fs";
import { messageOf } from "../../base/text.ts";
import { listModels } from "../../providers/model-list.ts";
import { PRESETS } from "../../providers/presets.ts";
import { statOf } from "../../workspace/paths.ts";
import { ripgrep } from "../../workspace/search.ts";
import { Shell } from "../../shell/shell.ts";
import type { Environment } from "../../config/environment.ts";
import { childEnvironment, keyFrom, keysPath } from "../../config/keys.ts";
import { chooseModel, modelName, pricingNotice } from "../../models/choose.ts";
import { resolveEndpoint, type Providers } from "../../models/endpoint.ts";
import { chooseProxy } from "../../models/facts.ts";
import { qualifiedName, splitModels } from "../../models/names.ts";
import { loadConfiguration } from "../../config/configuration.ts";
import type { SessionOptions } from "../../agent/options.ts";
import { findProject } from "../../config/project.ts";
import { defaultSettings } from "../../config/settings/load.ts";
import { computeBounds, type Configuration } from "../../config/bounds.ts";
import { listSandboxPaths } from "../../permissions/denied-paths.ts";
import { type Diagnosis, ok, problem, type Said, warning } from "./finding.ts";
import { setUpFindings } from "./set-up.ts";

export interface Subject extends Configuration, Providers {
  options: SessionOptions;
  /** Why the settings could not be read. The defaults stand in for them. */
  unreadable?: string;
}

function home({ env }: Subject): Said[] {
  try {
    mkdirSync(env.kerfHome, { recursive: true, mode: 0o700 });
    accessSync(env.kerfHome, constants.W_OK);
    return [ok(env.kerfHome)];
  } catch (error) {
    return [problem(`Sessions can't be saved: ${messageOf(error)}. Set KERF_HOME to a folder that you can write to.`)];
  }
}

function keys({ env, settings }: Subject): Said[] {
  const custom = Object.values(settings.endpoints).flatMap(({ keyVariable }) => keyVariable ?? []);
  const set = [...Object.values(PRESETS).flatMap(({ keyVariables }) => keyVariables), ...custom].filter((name) =>
    keyFrom(env, name),
  );
  for (const [name, { keyCommand }] of Object.entries(settings.endpoints))
    if (keyCommand) set.push(`endpoints.${name}.keyCommand`);
  const exposed = (statOf(keysPath(env))?.mode ?? 0) & 0o077;
  return [
    set.length > 0
      ? ok(`${set.join(", ")} ${set.length > 1 ? "are" : "is"} set`)
      : warning("No key is set. A local model needs none; for a hosted one, set its variable or use /login."),
    ...(exposed ? [problem(`Others can read ${keysPath(env)}. Run: chmod 600 ${keysPath(env)}`)] : []),
  ];
}

/** Asks the endpoint for its list of models, which is free and shows whether it takes the key. */
async function reach(subject: Subject, provider: string, id: string): Promise<Said> {
  const endpoint = resolveEndpoint(provider, subject, id);
  const { host } = new URL(endpoint.baseUrl);
  const proxy = chooseProxy(provider, id, endpoint, subject.env.proxy);
  const list = await listModels(endpoint, { proxy, timeoutMs: 5000 });
  if (list.outcome === "refused" || list.outcome === "unreachable") return problem(list.problem);
  return ok(`${host} answers`);
}

export const listModelNames = (subject: Subject): string[] =>
  splitModels(modelName(subject, typeof subject.options.model === "string" ? subject.options.model : undefined));

const model = async (subject: Subject): Promise<Said[]> =>
  (await Promise.all(listModelNames(subject).map((name) => checkModel(name, subject)))).flat();

async function checkModel(given: string, subject: Subject): Promise<Said[]> {
  const { options } = subject;
  const { provider, id } = await qualifiedName(given, subject);
  const name = `${provider}/${id}`;
  // Choosing a local model would start its download.
  if (provider === "local")
    return [
      id.endsWith(".gguf") && /^[./]/.test(id) && !statOf(id)
        ? problem(`${id} does not exist. Give the path of a .gguf file.`)
        : ok(`${name}, fetched and loaded on first use`),
    ];
  const warnings: string[] = [];
  const chosen = await chooseModel(name, {
    ...subject,
    window: options.contextWindow,
    warn: (text) => warnings.push(text),
  });
  const { window, price } = chosen.model.info;
  const cost =
    chosen.traits.pricing === "listed" ? `, $${price?.input} in and $${price?.output} out a million tokens` : "";
  const pricing = pricingNotice(chosen, "default");
  return [
    ok(`${name}: a window of ${window} tokens${cost}`),
    ...[...warnings, ...(pricing ? [pricing] : [])].map(warning),
    await reach(subject, provider, id),
  ];
}

async function sandbox({ env, project, settings, options }: Subject): Promise<Said[]> {
  const sandboxPaths = listSandboxPaths(computeBounds({ env, project, settings }, options), env.home);
  const shell = new Shell(sandboxPaths, childEnvironment(env, settings), () => {});
  const wrong = await shell.sandboxProblem().finally(() => shell.close());
  return [
    wrong ? problem(`There is none, so each command asks first. ${wrong}`) : ok("it starts, and refuses a test write"),
  ];
}

async function search({ project }: Subject): Promise<Said[]> {
  let version = "";
  try {
    await ripgrep({ args: ["--version", "--"], cwd: project.root }, "\n", (line) => Boolean((version ||= line)));
    return [ok(version)];
  } catch (error) {
    return [problem(`ripgrep does not run: ${messageOf(error)} Install Kerf again, without --omit=optional.`)];
  }
}

const CHECKS = { home, keys, model, sandbox, search };

export async function loadSubject(env: Environment, options: SessionOptions): Promise<Subject> {
  const project = findProject(env, options.root);
  try {
    return { ...(await loadConfiguration(env, options)), options };
  } catch (error) {
    return { env, project, options, settings: defaultSettings(), unreadable: messageOf(error) };
  }
}

/** Every check runs, whatever the others find. */
export async function* diagnose(subject: Subject): AsyncGenerator<Diagnosis> {
  for (const [topic, check] of Object.entries(CHECKS)) {
    const run = async (): Promise<Said[]> => check(subject);
    for (const said of await run().catch((error: unknown) => [problem(messageOf(error))])) yield { topic, ...said };
  }
  const { unreadable, options } = subject;
  if (unreadable) yield { topic: "settings", ...problem(`${unreadable} Mend that line; until then no run starts.`) };
  else yield* await setUpFindings({ ...subject, bounds: computeBounds(subject, options) });
}
