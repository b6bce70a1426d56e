// Takes the shell through what differs from one system to the next, in a throw-away folder.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf, oneLine } from "../../base/text.ts";
import { Capture } from "../../shell/capture.ts";
import { type Command, within } from "../../shell/command.ts";
import type { SandboxPaths } from "../../shell/confinement.ts";
import { Shell } from "../../shell/shell.ts";
import { type Diagnosis, ok, problem, warning } from "./finding.ts";

type Start = (text: string) => Promise<Command>;
/** Resolves to what it saw working, and throws what went wrong. */
type ShellProbe = (start: Start) => Promise<string>;

const WAIT_MS = 10_000;
const LARGE_WRITE_BYTES = 1024 * 1024;
const SHOWN_CHARACTERS = 300;

const printed = ({ output }: Command): string => String(output.peek().head).trim();

function expectOutput(command: Command, wanted: string | RegExp): string {
  const text = printed(command);
  if (typeof wanted === "string" ? text === wanted : wanted.test(text)) return text;
  throw new Error(
    `\`${oneLine(command.text, SHOWN_CHARACTERS)}\` printed ${JSON.stringify(oneLine(text, SHOWN_CHARACTERS))}.`,
  );
}

async function runToEnd(start: Start, text: string): Promise<Command> {
  const command = await start(text);
  if (await within(WAIT_MS, command.ended)) return command;
  const what = command.exitCode === undefined ? "did not end" : "ended, but its output stayed open";
  await command.stop();
  throw new Error(`\`${oneLine(text, SHOWN_CHARACTERS)}\` ${what}.`);
}

async function untilItPrints(command: Command): Promise<void> {
  const heard = new Promise<void>((resolve) => (command.output.onChunk = () => resolve()));
  if (!command.output.hasUnread && !(await within(WAIT_MS, heard)))
    throw new Error("A running command's output did not arrive.");
}

const CHECKS: Record<string, ShellProbe> = {
  async command(start) {
    const command = await runToEnd(start, 'echo bash >&2; echo "$BASH_VERSION" >/dev/stderr');
    return oneLine(expectOutput(command, /^bash\n\d/), SHOWN_CHARACTERS);
  },
  async "large write"(start) {
    const { output } = await runToEnd(start, `dd if=/dev/zero bs=${LARGE_WRITE_BYTES} count=1 2>/dev/null`);
    const { head, skipped, tail } = output.peek();
    const bytes = head.length + skipped + tail.length;
    if (bytes !== LARGE_WRITE_BYTES) throw new Error(`${bytes} of ${LARGE_WRITE_BYTES} bytes arrived.`);
    return "1 MB in one write arrived whole";
  },
  async mktemp(start) {
    const text = 'for f in "$(mktemp)" "$(mktemp /tmp/kerf.XXXXXX)"; do echo made >"$f" && cat "$f" && rm "$f"; done';
    expectOutput(await runToEnd(start, text), "made\nmade");
    return "its own folder and /tmp take a file";
  },
  async "here-document"(start) {
    // A newer bash gives a short one through a pipe, and makes no file.
    expectOutput(await runToEnd(start, `cat <<END | wc -l\n${"a line of the document\n".repeat(4000)}END`), "4000");
    return "4,000 lines went through";
  },
  async job(start) {
    const job = await start("echo waiting; until [ -e go ]; do sleep 0.1; done; echo went");
    await untilItPrints(job);
    await runToEnd(start, "touch go");
    if (!(await within(WAIT_MS, job.ended)))
      throw new Error("A job did not see the next command's file, or did not end.");
    expectOutput(job, "waiting\nwent");
    return "it ran beside the next command, and its end was seen";
  },
  async interrupt(start) {
    expectOutput(await runToEnd(start, "trap 'echo caught' INT; kill -INT $$"), "caught");
    const command = await start("trap '' TERM; (while :; do echo >>ticks; sleep 0.05; done) & echo started; wait");
    await untilItPrints(command);
    await command.stop();
    expectOutput(await runToEnd(start, "rm -f ticks; sleep 0.3; [ -e ticks ] && echo running || echo gone"), "gone");
    return "SIGINT is heard, and a stopped command leaves no process";
  },
};

export async function* tryShell(paths: SandboxPaths, env: NodeJS.ProcessEnv): AsyncGenerator<Diagnosis> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "kerf-doctor-")));
  const shell = new Shell({ ...paths, root, folders: [root] }, env, () => {});
  try {
    const sandbox = { write: true, network: false };
    const access = (await shell.sandboxProblem(sandbox)) === undefined ? sandbox : undefined;
    if (!access) yield { topic: "shell", ...warning("There is no sandbox, so these tests run outside one.") };
    const start: Start = (text) => shell.start(text, access, new Capture("", Infinity));
    for (const [topic, check] of Object.entries(CHECKS))
      yield { topic, ...(await check(start).then(ok, (error: unknown) => problem(messageOf(error)))) };
  } finally {
    await shell.close();
    rmSync(root, { recursive: true, force: true });
  }
}
