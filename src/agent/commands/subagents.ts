// /subagents.
import { UsageError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { readRecording } from "../../report/recording.ts";
import { describeSubagentState } from "../hosting/controls.ts";
import type { CommandHost, SlashCommands } from "./host.ts";

function listSubagents(host: CommandHost): void {
  const rows = host.sessions.active.subagents.all.map((subagent) => ({
    name: `${subagent.number}  ${subagent.kind}`,
    detail: `${oneLine(subagent.prompt, 200)} (${describeSubagentState(subagent)})`,
  }));
  if (rows.length === 0) return host.say("No subagent is at work. /trace shows those that have ended.");
  host.show({ kind: "tables", sections: [{ title: "", rows }] });
  host.say("/subagents N shows one's steps, and /subagents stop N stops it.", "quiet");
}

async function manageSubagents(host: CommandHost, argument: string): Promise<void> {
  if (!argument) return listSubagents(host);
  const number = argument.replace(/^(stop|kill)\s+/, "");
  const subagent = host.sessions.active.subagents.all.find((each) => String(each.number) === number);
  if (!subagent) throw new UsageError(`No subagent ${number} is at work. /subagents lists them.`);
  if (number !== argument) {
    subagent.stop();
    return host.say(`Stopped subagent ${number}.`, "quiet");
  }
  if (!subagent.logPath) return host.say(`Subagent ${number} has not started yet.`);
  host.say((await import("../../report/trace/text.ts")).traceText(readRecording(subagent.logPath)));
}

export const SUBAGENT_COMMANDS: SlashCommands = {
  subagents: {
    description: "List the subagents at work, look inside one or stop it",
    argumentHint: "[[stop] N]",
    anyTime: true,
    run: manageSubagents,
  },
};
