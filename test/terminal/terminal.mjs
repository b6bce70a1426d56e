// The built `kerf`, interactive, in a throw-away project and against the scripted server.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test as anyTest } from "vitest";
import { canRunInProcess } from "../support/in-process.mjs";
import { available, KERF, readLog } from "../support/workspace.mjs";
import { hasScript, openInProcess, openPty, quoted } from "./pty.mjs";

export const test = anyTest.skipIf(!available("util-linux's script", hasScript()));

export const FULL = ["--permission-mode", "danger-full-access"];
export const ASK = ["--permission-mode", "ask"];
export const IDLE = "/help for commands and keys";
export const [UP, DOWN, LEFT, ESCAPE, SHIFT_TAB] = ["\x1b[A", "\x1b[B", "\x1b[D", "\x1b", "\x1b[Z"];
export const ctrl = (letter) => String.fromCharCode(letter.charCodeAt(0) - 96);
export const pasted = (text) => `\x1b[200~${text}\x1b[201~`;
export const occurrences = (text, part) => text.split(part).length - 1;

/** A reply that the server holds back until `release` is called. */
export function held(reply) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  return Object.assign(() => released.then(() => reply), { release });
}

/**
 * Resolves once `ready` is on screen. Kerf runs in this process if that is free, unless `spawned` asks for a real
 * pseudo-terminal, or `shell(kerf)` gives a line of shell to run in one.
 */
export async function openTerminal(w, script = [], options = {}) {
  const { flags = [], env, shell, spawned, ready = IDLE, wire, ...size } = options;
  const server = await w.serve(script, { wire });
  const kerf = quoted([process.execPath, KERF, ...flags]);
  const place = { cwd: w.root, env: { TERM: "xterm-256color", SHELL: "/bin/bash", ...server.env, ...env }, ...size };
  const needsProcess = spawned || shell || !canRunInProcess();
  if (needsProcess) w.shareCodeCache();
  const pty = needsProcess ? openPty(shell?.(kerf) ?? `exec ${kerf}`, place) : openInProcess(flags, place);
  onTestFinished(async () => {
    await pty.close();
    expect(server.requests.flatMap(({ problem }) => problem ?? [])).toEqual([]);
  });
  const receipts = () => pty.lines().filter((line) => /^▎ \d+ calls? ·/.test(line)).length;
  const t = Object.assign(pty, {
    kerf,
    requests: server.requests,
    idle: () => pty.sees(IDLE, pty.screen),
    /** Types a line, and presses Enter once it shows. */
    async enter(text) {
      pty.send(text);
      await pty.until(() => pty.cursorLine().endsWith(text.slice(-8)), `the draft is ${text}`);
      pty.send("\r");
      await pty.until(() => !pty.cursorLine().endsWith(text.slice(-8)), `${text} is sent`);
    },
    /** Sends a line, and waits for the receipt of its turn. */
    async turn(text) {
      const before = receipts();
      await t.enter(text);
      await pty.until(() => receipts() > before, `the turn of ${text} ends`);
      await t.idle();
    },
    /** Presses a key once the dialog with this title takes keys. */
    async answer(title, key) {
      await pty.until(() => pty.screen().includes(title) && /^❯ /m.test(pty.screen()), `asks ${title}`);
      pty.send(key);
      await pty.until(() => !pty.screen().includes(title), `${title} is answered`);
    },
    async resize(columns, rows = pty.emulator.rows) {
      await new Promise((resolve) => pty.emulator.write("", resolve));
      pty.emulator.resize(columns, rows);
      pty.setSize(columns, rows);
      await pty.until(() => pty.lines().findLast((line) => line.startsWith("─ "))?.length === columns);
      await sleep(100);
    },
    /** The entries of each session of the project. */
    logs() {
      const sessions = join(w.kerfHome, "sessions");
      const names = readdirSync(sessions, { recursive: true }).filter((name) => name.endsWith(".jsonl"));
      return names.map((name) => readLog(join(sessions, name)));
    },
    prompts: () => t.logs().flatMap((log) => log.flatMap((entry) => (entry.event === "user" ? entry.text : []))),
  });
  await pty.sees(ready);
  return t;
}
