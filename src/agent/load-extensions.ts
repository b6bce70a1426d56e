// Where each extension is registered. What the project does not use is not loaded.
import { SHORTEST_KEY } from "../config/keys.ts";
import type { Extension } from "../core/extension.ts";
import { AgentKinds } from "../extensions/agents.ts";
import { commandFiles } from "../extensions/commands.ts";
import { parseHooks } from "../extensions/hooks/config.ts";
import { serverConfigs } from "../extensions/mcp/config.ts";
import { skillFiles } from "../extensions/skills.ts";
import type { FillForm } from "../extensions/mcp/forms.ts";
import type { Profile } from "../profiles/profile.ts";
import { addedFolders, droppedText, forgottenTodos, jobEnds, openHosts, uncommittedWork, whoApproves } from "./news.ts";
import { guardSecrets } from "./guard-secrets.ts";
import { surroundings } from "./notes.ts";
import type { SessionOptions } from "./options.ts";
import { promptExpansion } from "./prompt/prompts.ts";
import type { ParentSession } from "./parent-session.ts";
import { taskTool } from "./subagents/task.ts";

interface Loading extends ParentSession {
  options: SessionOptions;
  profile: Profile;
  status?(text: string): void;
  fillForm?: FillForm;
}

/** A profile that is closed to additions, such as `ask`, is no session for a hook to start, to end or to wait in. */
const OF_THE_SESSION = new Set(["SessionStart", "Stop", "SessionEnd", "Notification"]);

const canAsk = (parent: ParentSession): boolean => parent.terms().host.approve !== undefined;

async function hooks(loading: Loading): Promise<Extension[]> {
  const { configuration, profile, workspace, opened, warnings, status, options } = loading;
  const all = parseHooks(configuration.settings.hooks, configuration.env.home, warnings.warn);
  const wanted = all.filter(({ event }) => profile.extensible || !OF_THE_SESSION.has(event));
  if (wanted.length === 0) return [];
  const { hooksExtension } = await import("../extensions/hooks/extension.ts");
  const { id, path, log } = opened;
  const session = { id, path, log, attended: canAsk(loading), dontAsk: options.dontAsk, warn: warnings.warn, status };
  return [hooksExtension(wanted, workspace, { ...session, forkOf: loading.subagents.forkOf })];
}

async function servers({
  fillForm,
  configuration,
  options,
  workspace,
  opened,
  warnings,
}: Loading): Promise<Extension[]> {
  const configs = await serverConfigs(configuration, options, workspace.env, warnings.warn);
  if (configs.length === 0) return [];
  const { Servers } = await import("../extensions/mcp/servers.ts");
  const { proxy, kerfHome } = configuration.env;
  const conceal = (secrets: string[]): void =>
    opened.log.conceal(secrets.filter(({ length }) => length >= SHORTEST_KEY));
  return [new Servers(configs, workspace, { env: workspace.env, proxy, kerfHome, conceal, fillForm }, warnings.once)];
}

async function diagnostics({ configuration, workspace, warnings }: Loading): Promise<Extension[]> {
  const { lspServers } = configuration.settings;
  if (Object.keys(lspServers).length === 0) return [];
  const { languageServers } = await import("../extensions/language-servers/extension.ts");
  return [languageServers(lspServers, workspace, warnings.once)];
}

function news(loading: Loading): Extension[] {
  const { workspace, opened } = loading;
  return [
    openHosts(workspace.bounds),
    whoApproves(workspace.bounds, () => canAsk(loading)),
    uncommittedWork(workspace, opened.log),
    jobEnds(workspace, opened.log),
    addedFolders(workspace.bounds),
    forgottenTodos,
    droppedText(workspace, opened),
  ];
}

async function answerFormat({ options: { jsonSchema }, opened }: Loading): Promise<Extension[]> {
  if (!jsonSchema) return [];
  const { structuredOutput } = await import("./structured-output.ts");
  return [await structuredOutput(jsonSchema, opened.log)];
}

/** Those that add tools or commands. */
async function additions(loading: Loading): Promise<Extension[]> {
  const { workspace, warnings } = loading;
  // Their files are read anew for each prompt, so an edit needs no restart, and a warning must not repeat.
  const reading = { ...workspace.reading, warn: warnings.once };
  const kinds = new AgentKinds(reading, workspace.scope);
  return [
    { tools: () => [taskTool(kinds, loading)] },
    commandFiles(reading),
    skillFiles(reading, workspace),
    kinds,
    ...(await servers(loading)),
  ];
}

/** In the order of their tools and notes. It starts MCP servers without waiting, and throws for a bad --mcp-config. */
export async function loadExtensions(loading: Loading): Promise<Extension[]> {
  const { profile, workspace, opened, warnings } = loading;
  const extensions = [
    guardSecrets(workspace.scope, opened.log.state),
    surroundings(workspace.reading, opened.log),
    ...(profile.confined ? [] : [...news(loading), ...(await diagnostics(loading))]),
    ...(await hooks(loading)),
    ...(await answerFormat(loading)),
    ...(profile.extensible ? await additions(loading) : []),
  ];
  return [...extensions, promptExpansion(extensions, workspace.scope, warnings.warn)];
}
