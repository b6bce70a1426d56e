// The interactive terminal, from the first frame to the exit code.
import { constants } from "node:os";
import { oneLine } from "../base/text.ts";
import type { Environment } from "../config/environment.ts";
import type { SessionOptions } from "../agent/options.ts";
import { findProject } from "../config/project.ts";
import { Chat } from "./chat.ts";
import { LineSurface } from "./line-surface.ts";
import { LiveSurface } from "./live-surface.ts";
import { begin, loginAndQuit } from "./setup.ts";
import { bold, clean, dim, useColour, wrap } from "./style.ts";

export interface Opening {
  /** Sent at once, unless it is empty. */
  prompt: string;
  pickSession: boolean;
  /** Asks for a key, and ends. */
  onlyLogin?: boolean;
}

export async function runTerminal(env: Environment, options: SessionOptions, opening: Opening): Promise<number> {
  const { NO_COLOR, TERM } = env.variables;
  useColour(!NO_COLOR);
  const { root } = findProject(env, options.root);
  const chat = new Chat({ env, options, root }, (controls) =>
    TERM === "dumb" ? new LineSurface(controls) : new LiveSurface(controls),
  );
  const { surface, sessions } = chat;

  for (const name of ["SIGTERM", "SIGHUP"] as const) process.on(name, () => chat.quit(128 + constants.signals[name]));
  process.on("SIGINT", () => {
    if (surface.isLent) return;
    if (chat.busy) chat.interrupt();
    else chat.quit(128 + constants.signals.SIGINT);
  });
  process.on("uncaughtException", (error) => chat.fail(error));

  const place = root.startsWith(`${env.home}/`) ? `~${root.slice(env.home.length)}` : root;
  surface.print(wrap(`${bold("Kerf")} ${dim(`${KERF_VERSION} · ${clean(place)}`)}`, surface.width));
  chat.start((signal) => (opening.onlyLogin ? loginAndQuit(chat, signal) : begin(chat, opening.pickSession, signal)));
  if (opening.prompt.trim()) chat.submit(opening.prompt);
  try {
    return await chat.ended;
  } finally {
    for (const { running, text } of sessions.current?.jobs.values() ?? [])
      if (running) chat.say(`Stopped: ${clean(oneLine(text, 100))}`, "quiet");
    if (sessions.current && sessions.current.state.seq >= 0)
      chat.say(`Go on with: kerf --resume ${sessions.current.id.slice(0, 8)}`, "quiet");
    await Promise.all([surface.close(), sessions.close()]);
  }
}
