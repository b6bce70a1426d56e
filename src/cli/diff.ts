// `kerf diff`: a patch when it is piped, and text to read in a terminal.
import { sessionDiff } from "../agent/session-diff.ts";
import { visible } from "../base/text.ts";
import type { Environment } from "../config/environment.ts";
import { Contents } from "../undo/contents.ts";
import { writePatch } from "./patch.ts";
import { recoverTurns } from "../undo/recovery.ts";
import { sessionOf } from "../undo/turn.ts";
import { nameOf } from "../undo/wording.ts";
import { type Invocation, numberFlag } from "./arguments.ts";
import { warn } from "./output.ts";
import { historyNamedBy } from "./turn-history.ts";

const COLOURS: [start: RegExp, code: number][] = [
  [/^(diff --git|--- |\+\+\+ )/, 1],
  [/^@@/, 36],
  [/^\+/, 32],
  [/^-/, 31],
];

/** One file's patch for a screen. Nothing in it can act on the terminal. */
function readable(patch: Buffer, inColour: boolean): string {
  const text = patch.toString().replace(/^index .*\nGIT binary patch\n[^]*/m, "Binary files differ\n");
  const lines = visible(text.replaceAll("\r\n", "\n")).split("\n");
  const painted = lines.map((line) => {
    const code = inColour ? COLOURS.find(([start]) => start.test(line))?.[1] : undefined;
    return code ? `\x1b[${code}m${line}\x1b[0m` : line;
  });
  return painted.join("\n");
}

export async function diff(invocation: Invocation, env: Environment): Promise<number> {
  const { flags } = invocation;
  const back = numberFlag(flags, "turn", 1, true);
  const { project, place, log = "", paths } = historyNamedBy(invocation, env, flags.session ?? "latest");
  await recoverTurns(place);
  const { changes, remarks } = sessionDiff(place, { log, back, paths });
  const { stdout } = process;
  let isEmpty = true;
  for (const part of writePatch(changes, project.top, new Contents(place.store))) {
    isEmpty = false;
    if (!Buffer.isBuffer(part)) remarks.push(`This leaves out ${nameOf(part.path, place.root)}: ${part.why}.`);
    else await new Promise((done) => stdout.write(stdout.isTTY ? readable(part, !env.variables.NO_COLOR) : part, done));
  }
  if (isEmpty) {
    const session = `session ${sessionOf(log).slice(0, 8)}`;
    const others = flags.session ? "" : " It is the latest one here; --session chooses another.";
    warn(`There are no changes${paths ? " there" : ""} in ${back ? "that turn of " : ""}${session}.${others}`);
  }
  remarks.forEach(warn);
  return 0;
}
