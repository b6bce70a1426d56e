// A real terminal emulator, and ways to read what it shows.
import { setTimeout as sleep } from "node:timers/promises";
import xterm from "@xterm/headless";

/** `raw` is all that was written to it. */
export function openEmulator({ columns, rows }) {
  const emulator = new xterm.Terminal({ cols: columns, rows, scrollback: 50_000, allowProposedApi: true });
  const linesFrom = (first) => {
    const buffer = emulator.buffer.active;
    return Array.from({ length: buffer.length - first }, (_, at) => buffer.getLine(first + at).translateToString(true));
  };
  const view = {
    emulator,
    raw: "",
    show(text) {
      view.raw += text;
      emulator.write(text);
    },
    /** The scrollback and the screen. */
    lines: () => linesFrom(0),
    text: () => linesFrom(0).join("\n").trimEnd(),
    screen: () => linesFrom(emulator.buffer.active.baseY).join("\n").trimEnd(),
    cursorLine: () => linesFrom(emulator.buffer.active.baseY)[emulator.buffer.active.cursorY].trimEnd(),
    async until(holds, what = String(holds)) {
      const deadline = Date.now() + 30_000;
      while (!holds()) {
        if (Date.now() > deadline) throw new Error(`This never came true: ${what}\n${view.text().slice(-4000)}`);
        await sleep(10);
      }
    },
    /** Waits for a text or a pattern, anywhere or on the screen. */
    sees: (wanted, where = view.text) =>
      view.until(
        () => (typeof wanted === "string" ? where().includes(wanted) : wanted.test(where())),
        `shows ${wanted}`,
      ),
  };
  return view;
}
