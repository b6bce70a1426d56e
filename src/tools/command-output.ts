// From a command's raw bytes to what the model and the screen may see.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { checksum, clip, plain } from "../base/text.ts";
import { readBytes } from "../workspace/files.ts";
import { attempt, formatBytes } from "../workspace/paths.ts";
import { type Capture, type Captured, LONGEST_LINE, MOST_SAVED_BYTES } from "../shell/capture.ts";
import type { TestReport } from "../core/test-report.ts";
import type { ToolOutput } from "../core/tool.ts";
import type { Fork } from "../fork/fork.ts";
import { readTests } from "../toolchains/read-tests.ts";
import { dropRoutineLines } from "../toolchains/routine.ts";

const MOST_READ_BYTES = 8 * 1024 * 1024;
/** Kerf's remarks on a command are known only once it has ended, so room is kept for the longest. */
const REMARKS_ROOM = 700;

/** How much of a result of `characters` a command's own output may take. */
export const outputRoom = (characters: number): number => characters - REMARKS_ROOM;

function looksBinary(text: string): boolean {
  const sample = text.slice(0, 4000);
  // NULs alone may only be separators, as from `find -print0`.
  // oxlint-disable-next-line no-control-regex
  const controls = sample.match(/[\x00-\x06\x0e-\x1a\x1c-\x1f]/g)?.length ?? 0;
  const odd = controls + sample.split("\ufffd").length - 1;
  // Text in a legacy encoding is not UTF-8 either, but has no control bytes.
  return odd > 8 && odd > sample.length * 0.3 && controls > sample.length * 0.02;
}

/** A carriage return starts its line again, so only the last state of a progress line stays. */
const settled = (text: string): string =>
  plain(
    text
      .replaceAll("\0", " ")
      .split("\n")
      .map((line) => (line.includes("\r") ? (line.split("\r").findLast((part) => plain(part)) ?? "") : line))
      .join("\n"),
  );

/** How much of a line that is too long is kept. */
const LINE_ENDS = 2000;

const withShortLines = (text: string): string =>
  text
    .split("\n")
    .map((line) => (line.length > LONGEST_LINE ? clip(line, LINE_ENDS).replaceAll("\n", "") : line))
    .join("\n");

function render({ head, skipped, tail }: Captured, characters: number): { text: string; hasCutLines: boolean } {
  const parts =
    skipped > 0
      ? [head.toString().replace(/\ufffd$/, ""), tail.toString().replace(/^\ufffd+/, "")]
      : [Buffer.concat([head, tail]).toString()];
  const total = formatBytes(head.length + skipped + tail.length);
  if (parts.every(looksBinary)) return { text: `[${total} of binary output]`, hasCutLines: false };
  const gap = skipped > 0 ? `[… the middle of ${total} is cut …]` : undefined;
  const whole = parts.map((part) => (looksBinary(part) ? "[binary output]" : settled(part))).join(`\n${gap}\n`);
  const short = withShortLines(whole);
  return { text: clip(short.trimEnd(), characters, gap), hasCutLines: short !== whole };
}

export const readable = (captured: Captured, characters: number): string => render(captured, characters).text;

/** The output since the last look. `rest` says where to find what was cut. */
export function takeParts(capture: Capture, characters: number): { text: string; rest?: string } {
  const captured = capture.take();
  const room = outputRoom(characters);
  const { text, hasCutLines } = render(captured, room);
  const { saved } = capture;
  const fits = captured.head.length + captured.skipped + captured.tail.length <= room;
  if (fits && !(saved && hasCutLines)) return { text };
  if (!saved)
    return { text, rest: "[The whole output could not be saved. Run the command again through grep or tail.]" };
  const what = saved.whole ? "The whole output is" : `Its first ${formatBytes(MOST_SAVED_BYTES)} are`;
  return { text, rest: `[${what} in ${saved.path}: use grep or read_file.]` };
}

export function takeOutput(capture: Capture, characters: number): string {
  const { text, rest } = takeParts(capture, characters);
  return rest ? `${text}\n${rest}` : text;
}

/** What a test runner said in the output. The middle of a long one is read only if its ends show that tests ran. */
export function readTestReport(capture: Capture, root: string, fork?: Fork): TestReport | undefined {
  const read = (text: string): TestReport | undefined => {
    // A fork that is not at the project's own path has that behind a prefix.
    const named = fork?.kind === "moved" ? text.replaceAll(fork.locate(root), root) : text;
    return readTests(settled(named), root, fork);
  };
  const { head, skipped, tail } = capture.peek();
  const fromEnds = read(Buffer.concat([head, Buffer.from(skipped > 0 ? "\n" : ""), tail]).toString());
  const { saved } = capture;
  if (!fromEnds || skipped === 0 || skipped > MOST_READ_BYTES || !saved) return fromEnds;
  return read(attempt(() => readFileSync(saved.path, "utf8")) ?? "") ?? fromEnds;
}

/** Keeps a text that the model gets only a part of. Gives its path, or nothing if the disk won't take it. */
export const saveOutput = (folder: string, text: string): string | undefined =>
  attempt(() => {
    const path = join(folder, `${checksum(text)}.txt`);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(path, text, { mode: 0o600 });
    return path;
  });

/** Without passing tests and progress. An output that was cut is thinned from the whole, so more of what matters fits. */
export function thinOutput(result: ToolOutput, { saved }: Capture, folder: string, characters: number): ToolOutput {
  const { command } = result.data ?? {};
  // A command that names the folder asks for what was left out.
  if (!command || command.command.includes(folder)) return result;
  const rows = result.output.split("\n");
  const printed = rows.splice(0, command.printed_lines).join("\n");
  const file = saved?.whole && rows.some((row) => row.includes(saved.path)) ? saved.path : undefined;
  const fromFile = file && command.tests && attempt(() => readBytes(file, file, MOST_READ_BYTES));
  const whole = fromFile ? withShortLines(settled(fromFile.toString())).trimEnd() : printed;
  const thin = dropRoutineLines(whole, command.tests);
  const path = thin && (file ?? saveOutput(folder, printed));
  if (!thin || !path) return result;
  const note = `[${thin.loss}${file ? "" : `: read_file ${path}`}]`;
  const kept = thin.text ? clip(thin.text, outputRoom(characters)).split("\n") : [];
  const data = { ...result.data, command: { ...command, printed_lines: kept.length } };
  return { ...result, output: [...kept, note, ...rows].join("\n"), data };
}
