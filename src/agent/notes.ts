// What Kerf tells the model about its surroundings. Each note has a pin, and is sent again only when its text changes.
import { nestedInstructions, type ReadingScope, startingInstructions } from "../config/instructions.ts";
import type { Mode } from "../core/entries.ts";
import type { Extension } from "../core/extension.ts";
import type { Journal } from "../core/log.ts";
import { INSTRUCTIONS_PIN, type Note } from "../core/notes.ts";
import { matchRules } from "../extensions/rules.ts";
import type { Instructions } from "../workspace/instructions.ts";
import { repositoryMap } from "./map.ts";
import { shownPath } from "../workspace/paths.ts";

const MODE_TEXTS: Record<Mode, string> = {
  "read-only": "edits are refused, and commands run in a read-only sandbox",
  ask: "the user approves each edit and command",
  "workspace-write": "you may edit in the root, and commands run in a sandbox that writes only there and in /tmp",
  "danger-full-access": "commands run as the user, with no sandbox",
};

const UNSANDBOXED_TEXTS: Partial<Record<Mode, string>> = {
  "read-only": "edits are refused, and so are commands, as there is no sandbox here",
  ask: "the user approves each edit and command. There is no sandbox here, so commands run as the user",
  "workspace-write":
    "you may edit in the root. There is no sandbox here, so each command needs the user's approval or an allow rule, and runs as the user",
};

export function modeNote(mode: Mode, planning: boolean, network: boolean, sandboxed = true): Note {
  const isOffline = sandboxed && !network && (mode === "ask" || mode === "workspace-write");
  const terms = (sandboxed ? undefined : UNSANDBOXED_TEXTS[mode]) ?? MODE_TEXTS[mode];
  const text = planning
    ? `Plan mode: change nothing yet. Inspect what you need, then call submit_plan.${sandboxed ? "" : " There is no sandbox here, so commands are refused."}`
    : `Permission mode: ${mode}: ${terms}.${isOffline ? " A new host needs approval." : ""}`;
  return { kind: "mode", pin: "mode", text, mode, planning };
}

function dateNote(): Note {
  const now = new Date();
  const day = new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
  return { kind: "date", pin: "date", text: `Date: ${day}. System: ${process.platform}.` };
}

export const mapNote = (root: string): Note => ({ kind: "map", pin: "map", text: repositoryMap(root) });

export const instructionNote = (root: string, { path, text }: Instructions): Note => ({
  kind: "instructions",
  pin: INSTRUCTIONS_PIN + path,
  text: `Instructions from ${shownPath(root, path)}. Follow them:\n${text}`,
});

/** The folders' instructions that a log has been given, by path. */
const instructionPaths = ({ state }: Journal): string[] =>
  [...state.pins.keys()].flatMap((pin) => (pin.startsWith(INSTRUCTIONS_PIN) ? pin.slice(INSTRUCTIONS_PIN.length) : []));

/**
 * The date, the map and the instructions. The map is made once a log, so that a resume needs no walk.
 * A subagent also gets those of the folders that its session has worked in, as they read now.
 */
export const surroundings = (reading: ReadingScope, sessionLog: Journal): Extension => ({
  async notes(_tools, { log }) {
    const { root } = reading.project;
    const map = log.state.pins.has("map") ? [] : [mapNote(root)];
    const instructions = [...(await startingInstructions(reading)), ...(await matchRules(reading))];
    for (const path of log === sessionLog ? [] : instructionPaths(sessionLog))
      instructions.push(...(await nestedInstructions(reading, path)));
    return [dateNote(), ...map, ...instructions.map((found) => instructionNote(root, found))];
  },
});
