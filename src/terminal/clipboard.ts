// The system's clipboard, through the programs that each system has for it.
import { spawn } from "node:child_process";
import { buffer } from "node:stream/consumers";
import { findPrograms, isWithin } from "../workspace/paths.ts";
import type { Session } from "../agent/session.ts";
import { childEnvironment } from "../config/keys.ts";

export interface ClipboardPlace {
  /** They hold no key. */
  variables: NodeJS.ProcessEnv;
  /** A program in one of these could have been put there by a sandboxed command. */
  writable: readonly string[];
}

export const clipboardPlaceOf = ({ configuration: { env, settings }, bounds }: Session): ClipboardPlace => ({
  variables: childEnvironment(env, { ...settings, env: {} }),
  writable: bounds.writable,
});

interface ClipboardProgram {
  argv: [string, ...string[]];
  /** The variable that says that its display is there. */
  needs?: string;
  /** How it prints an image that is not plain bytes. */
  decode?(output: string): Buffer;
}

const LONGEST_WAIT_MS = 5000;

const WINDOWS_IMAGE = `Add-Type -AssemblyName System.Windows.Forms; $bytes = New-Object IO.MemoryStream; \
[Windows.Forms.Clipboard]::GetImage().Save($bytes, 'Png'); [Convert]::ToBase64String($bytes.ToArray())`;
const WINDOWS_COPY = "[Console]::InputEncoding = [Text.Encoding]::UTF8; Set-Clipboard ([Console]::In.ReadToEnd())";

const IMAGE_READERS: ClipboardProgram[] = [
  { argv: ["wl-paste", "--type", "image/png"], needs: "WAYLAND_DISPLAY" },
  { argv: ["xclip", "-selection", "clipboard", "-target", "image/png", "-out"], needs: "DISPLAY" },
  {
    argv: ["osascript", "-e", "the clipboard as «class PNGf»"],
    decode: (output) => Buffer.from(/PNGf([\dA-F]+)/.exec(output)?.[1] ?? "", "hex"),
  },
  {
    argv: ["powershell.exe", "-NoProfile", "-Command", WINDOWS_IMAGE],
    decode: (output) => Buffer.from(output, "base64"),
  },
];

const WRITERS: ClipboardProgram[] = [
  { argv: ["wl-copy"], needs: "WAYLAND_DISPLAY" },
  { argv: ["xclip", "-selection", "clipboard", "-in"], needs: "DISPLAY" },
  { argv: ["xsel", "--clipboard", "--input"], needs: "DISPLAY" },
  { argv: ["pbcopy"] },
  { argv: ["powershell.exe", "-NoProfile", "-Command", WINDOWS_COPY] },
];

const installed = (programs: ClipboardProgram[], { variables, writable }: ClipboardPlace): ClipboardProgram[] =>
  programs.flatMap((program) => {
    const [name, ...args] = program.argv;
    const path = findPrograms(name, variables.PATH).find((file) => !writable.some((folder) => isWithin(folder, file)));
    return path && (!program.needs || variables[program.needs]) ? { ...program, argv: [path, ...args] } : [];
  });

/** Resolves to what it printed, or to undefined if it failed. A writer stays to serve the text, so it gets no pipe. */
async function run(
  { argv: [path, ...args] }: ClipboardProgram,
  env: NodeJS.ProcessEnv,
  input?: string,
): Promise<Buffer | undefined> {
  const child = spawn(path, args, {
    env,
    detached: true,
    timeout: LONGEST_WAIT_MS,
    stdio: input === undefined ? ["ignore", "pipe", "ignore"] : ["pipe", "ignore", "ignore"],
  });
  child.stdin?.on("error", () => {}).end(input);
  const ended = new Promise((resolve) => child.on("exit", resolve).on("error", resolve));
  const [code, output] = await Promise.all([ended, child.stdout ? buffer(child.stdout) : Buffer.of()]);
  return code === 0 ? output : undefined;
}

/** Undefined if there is none. Throws where the clipboard can't be read at all. */
export async function clipboardImage(place: ClipboardPlace): Promise<Buffer | undefined> {
  const readers = installed(IMAGE_READERS, place);
  if (readers.length === 0)
    throw new Error(
      "Kerf can't read a clipboard here: that takes a display, and wl-paste or xclip. Drop the image's file instead, or give its path.",
    );
  for (const reader of readers) {
    const output = await run(reader, place.variables);
    const bytes = output && (reader.decode?.(output.toString()) ?? output);
    if (bytes?.length) return bytes;
  }
  return undefined;
}

/** Resolves to whether a program took the text. Over SSH none is tried: it would fill the wrong machine's clipboard. */
export async function copyToClipboard(text: string, place: ClipboardPlace): Promise<boolean> {
  for (const writer of place.variables.SSH_TTY ? [] : installed(WRITERS, place))
    if (await run(writer, place.variables, text)) return true;
  return false;
}

/** OSC 52, which asks the terminal itself to take the text. It gives no answer. */
export const copyRequest = (text: string): string => `\x1b]52;c;${Buffer.from(text).toString("base64")}\x07`;
