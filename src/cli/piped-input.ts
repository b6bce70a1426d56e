import { fstatSync, readlinkSync } from "node:fs";
import { decodeText } from "../workspace/decode-text.ts";
import { attempt, namesIn } from "../workspace/paths.ts";
import { MOST_PROMPT_BYTES } from "../agent/prompt/prompts.ts";
import { UsageError } from "../base/errors.ts";
import { warn } from "./output.ts";

const SILENCE_MS = 2000;

function isPiped(): boolean {
  try {
    return !fstatSync(0).isCharacterDevice();
  } catch {
    return false;
  }
}

/** Whether standard input is a program's output, as in `make | kerf`, and not a pipe that a parent forgot to close. */
function hasProducer(): boolean {
  const target = (descriptor: string): string | undefined => attempt(() => readlinkSync(`/proc/${descriptor}`));
  const pipe = target("self/fd/0");
  return pipe?.startsWith("pipe:") === true && namesIn("/proc").some((id) => target(`${id}/fd/1`) === pipe);
}

/**
 * All of standard input. Unless `wait` is set, a terminal is not read, and a pipe that has sent nothing after 2 s, and
 * has no producer, is left. Any other is read to its end, so that a slow producer loses nothing.
 */
export async function readPipedInput(wait: boolean, signal: AbortSignal): Promise<string> {
  if (!wait && !isPiped()) return "";
  const { stdin } = process;
  const chunks: Buffer[] = [];
  let size = 0;
  let timer: NodeJS.Timeout | undefined;
  await new Promise<void>((resolve, reject) => {
    const onSilence = (): void => {
      if (size > 0 || hasProducer()) return warn("Waiting for the piped input to end.");
      warn("Nothing came on standard input in 2 s, so Kerf goes on without it. Give - as the prompt to wait for it.");
      resolve();
    };
    timer = wait ? undefined : setTimeout(onSilence, SILENCE_MS);
    signal.addEventListener("abort", () => resolve());
    stdin
      .on("end", resolve)
      .on("error", (error) => reject(new UsageError(`Standard input can't be read: ${error.message}`)));
    stdin.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MOST_PROMPT_BYTES)
        reject(new UsageError("The piped input is over the limit of 16 MB. Put it in a file, and name the file."));
    });
  }).finally(() => {
    clearTimeout(timer);
    stdin.destroy();
  });
  return decodeText(Buffer.concat(chunks), "The piped input");
}
