// Puts what a project's settings would run or widen to the user, at the start and with /trust.
import { loadConfiguration } from "../config/configuration.ts";
import { inWords } from "../config/settings/grants.ts";
import { type ProjectGrant, saveTrust } from "../config/settings/trust.ts";
import { shownPath } from "../workspace/paths.ts";
import { Checklist } from "./checklist.ts";
import type { ChatView } from "./conversation.ts";
import { type Choice, Menu } from "./dialogs.ts";
import { bold, cyan, dim, spelledOut, wrap } from "./style.ts";

/** Nothing is cut or hidden: this is what the user agrees to. */
const spelled = (words: string): string => spelledOut(words).replace(/\n\s*/g, " ↵ ");

function list(chat: ChatView, title: string, grants: readonly ProjectGrant[]): void {
  const { width } = chat.surface;
  const rows = [...new Set(grants.map(({ file }) => file))].flatMap((file) => [
    ...wrap(cyan(spelled(shownPath(chat.place.root, file))), width, "  "),
    ...inWords(grants.filter((grant) => grant.file === file)).flatMap((words) => wrap(spelled(words), width, "  • ")),
  ]);
  const runsPrograms = grants.some(({ kind }) => kind === "hook" || kind === "MCP server" || kind === "plugin");
  const caution = runsPrograms ? wrap(dim("Hooks and servers run as you, outside the sandbox."), width) : [];
  chat.transcript.block([...wrap(bold(title), width), ...rows, ...caution]);
}

/** A row of the checklist may be cut, so what sets it apart comes first. */
function labelGrant(grant: ProjectGrant): string {
  const [server] = Object.keys(grant.values.mcpServers ?? {});
  return spelled(`${server ? `${server}: ` : ""}${inWords([grant]).join("")}`);
}

/** Resolves to the grants that the user trusts, or to undefined for no answer. */
async function choose(
  chat: ChatView,
  grants: readonly ProjectGrant[],
  atStart: boolean,
  signal: AbortSignal,
): Promise<ProjectGrant[] | undefined> {
  const choices: Choice<"none" | "some" | "all">[] = [
    { label: "None", note: "Kerf works without them", value: "none" },
    { label: "Some", note: "choose them", value: "some" },
    { label: "All", note: "a change asks again", value: "all" },
  ];
  const answer = await chat.surface.ask(
    new Menu("Which of these do you trust?", choices, { interrupts: atStart }),
    signal,
  );
  if (answer !== "some") return answer && (answer === "all" ? [...grants] : []);
  const untrusted = grants.flatMap(({ standing }, at) => (standing === "trusted" ? [] : at));
  const leftOut = await chat.surface.ask(
    new Checklist("Mark those that you trust", grants.map(labelGrant), "", untrusted),
    signal,
  );
  return leftOut && grants.filter((_grant, at) => !leftOut.has(at));
}

/** Resolves to whether what is in force has changed. At the start, only what is new is asked about. */
async function review(chat: ChatView, atStart: boolean, signal: AbortSignal): Promise<boolean> {
  const { env, options } = chat.place;
  const { project, settings } = await loadConfiguration(env, { ...options, trust: false });
  const asked = settings.grants.filter(({ standing }) => !atStart || standing === "new");
  if (asked.length === 0) {
    if (!atStart) chat.say("This project has no settings that need trust.");
    return false;
  }
  const held = asked.filter(({ standing }) => standing !== "trusted");
  if (held.length < asked.length)
    list(
      chat,
      "You trust this project to:",
      asked.filter((grant) => !held.includes(grant)),
    );
  if (held.length > 0) list(chat, "This project's settings would:", held);
  const trusted = await choose(chat, asked, atStart, signal);
  if (!trusted) return false;
  const answered = (grant: ProjectGrant): ProjectGrant =>
    asked.includes(grant) ? { ...grant, standing: trusted.includes(grant) ? "trusted" : "declined" } : grant;
  await saveTrust(project, settings.grants.map(answered));
  chat.say(`You trust ${trusted.length} of ${asked.length}. /trust changes that.`, "quiet");
  return asked.some((grant) => trusted.includes(grant) !== (grant.standing === "trusted"));
}

export async function askForTrust(chat: ChatView, signal: AbortSignal): Promise<void> {
  if (!chat.place.options.trust) await review(chat, true, signal);
}

export async function changeTrust(chat: ChatView, signal: AbortSignal): Promise<void> {
  if (!(await review(chat, false, signal)) || !chat.sessions.current) return;
  const hadJobs = [...chat.sessions.current.jobs.values()].some(({ running }) => running);
  await chat.sessions.reopen();
  if (hadJobs) chat.say("The session was opened anew, which ended its background jobs.", "quiet");
}
