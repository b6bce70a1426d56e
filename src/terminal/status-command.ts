// The `statusLine` setting: a command of the user's, which gets Claude Code's JSON and prints rows for the screen.
import { setTimeout as sleep } from "node:timers/promises";
import { contextTokens, modeOf, windowTokens } from "../agent/hosting/controls.ts";
import type { Session } from "../agent/session.ts";
import { head, oneLine } from "../base/text.ts";
import { childEnvironment } from "../config/keys.ts";
import { STATUS_LINE } from "../config/settings/programs.ts";
import { within } from "../shell/command.ts";
import { systemProgram } from "../workspace/paths.ts";
import { clean, dim, fit, isColoured } from "./style.ts";

const PAUSE_MS = 300;
const LONGEST_RUN_MS = 5000;
const MOST = { rows: 4, characters: 8000 };
// oxlint-disable-next-line no-control-regex
const STYLE = /(\x1b\[[\d;:]*m)/;

function describeSession(session: Session): object {
  const { id, logPath, model, state, bounds } = session;
  const { root, writable } = bounds;
  const used = Math.round(contextTokens(state));
  const percent = Math.round((100 * used) / windowTokens(session));
  return {
    session_id: id,
    transcript_path: logPath,
    cwd: root,
    version: KERF_VERSION,
    permission_mode: modeOf(session),
    model: { id: model.info.id, display_name: model.info.id.replace(/^.*\//, "") },
    workspace: { current_dir: root, project_dir: root, added_dirs: writable.filter((folder) => folder !== root) },
    cost: { total_cost_usd: state.costUsd, total_duration_ms: Math.round(performance.now()) },
    context_window: {
      context_window_size: windowTokens(session),
      total_input_tokens: used,
      used_percentage: percent,
      remaining_percentage: 100 - percent,
    },
  };
}

/** Colours stay, and end with their row. Nothing else of the output can steer the terminal. */
function withOnlyStyles(line: string): string {
  const parts = line.split(STYLE).map((part, at) => (at % 2 === 0 ? clean(part) : isColoured() ? part : ""));
  return parts.length > 1 ? `${parts.join("")}\x1b[0m` : parts.join("");
}

async function runStatusCommand(session: Session): Promise<string[]> {
  const { env, settings } = session.configuration;
  const group = settings.hooks[STATUS_LINE]?.findLast(({ hooks }) => hooks.length > 0);
  if (!group) return [];
  const { sourceProgram } = await import("../extensions/program.ts");
  const bash = systemProgram("bash", env.variables.PATH, session.bounds.writable);
  const args = ["-c", group.hooks[0]?.command ?? ""];
  const program = sourceProgram(bash, args, group.source, childEnvironment(env, settings));
  const printed = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const)
    program.child[stream]
      .setEncoding("utf8")
      .on("data", (text: string) => (printed[stream] = head(printed[stream] + text, MOST.characters)));
  program.child.stdin.end(JSON.stringify(describeSession(session)));
  const end = (await within(LONGEST_RUN_MS, program.ended)) ? await program.ended : "it took over 5 s";
  // What it has started in the background, such as a cache's refresh, may go on.
  if (typeof end === "number") program.forget();
  else await program.stop();
  const lines = printed.stdout.split("\n").filter((line) => line.trim());
  if (end === 0 || lines.length > 0) return lines.slice(0, MOST.rows).map(withOnlyStyles);
  const cause = printed.stderr.trim() || (typeof end === "number" ? `exit code ${end}` : end);
  return [dim(`statusLine failed: ${clean(oneLine(cause, 200))}`)];
}

/** Runs the command when what it would be told has changed, one run at a time. No frame waits for it. */
export class StatusCommand {
  readonly #onChange: () => void;
  #lines: string[] = [];
  #ranFor = "";
  #isRunning = false;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  rows(session: Session | undefined, width: number): string[] {
    if (!session?.configuration.settings.hooks[STATUS_LINE]) return [];
    const moment = [session.id, session.state.seq, session.model.info.id, modeOf(session)].join();
    if (moment !== this.#ranFor && !this.#isRunning) void this.#update(session, moment);
    return this.#lines.map((line) => fit(`  ${line}`, width));
  }

  async #update(session: Session, moment: string): Promise<void> {
    this.#isRunning = true;
    this.#ranFor = moment;
    this.#lines = await runStatusCommand(session).catch(() => this.#lines);
    this.#onChange();
    await sleep(PAUSE_MS, undefined, { ref: false });
    this.#isRunning = false;
    this.#onChange();
  }
}
