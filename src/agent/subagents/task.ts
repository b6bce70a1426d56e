// The task tool: from a kind to a subagent.
import * as z from "zod/mini";
import { firstNames } from "../../base/lists.ts";
import { oneLine } from "../../base/text.ts";
import type { Budget } from "../../core/budget.ts";
import { tell } from "../../core/notes.ts";
import { runAction } from "../../core/run-calls.ts";
import type { Agent } from "../../core/run.ts";
import type { Tool, ToolOutput } from "../../core/tool.ts";
import {
  type AgentKind,
  type AgentKinds,
  mayUse,
  parseListedTools,
  toolProblems,
  readWidestMode,
} from "../../extensions/agents.ts";
import { warnOfUnsupported } from "../../extensions/definitions.ts";
import type { ChosenModel } from "../../models/choose.ts";
import { defineTool, described, filledText } from "../../tools/define.ts";
import { forksHold } from "../../tools/forks-hold.ts";
import type { Workspace } from "../../tools/workspace.ts";
import type { ParentSession } from "../parent-session.ts";
import type { Assignment } from "./subagent.ts";
import type { Member } from "./subagents.ts";

const MOST_NAMED = 5;
const REPORT_BACK =
  "Another agent gave you this task, and it sees only your last message. Put all that it needs there.";

function assembleKind(kind: AgentKind, parent: ParentSession, chosen?: ChosenModel, workspace?: Workspace): Agent {
  const agent = parent.assemble(kind.profile, (tool) => mayUse(kind, tool), chosen, workspace);
  // A profile that is closed to additions has its own way to report.
  if (!kind.profile.extensible) return agent;
  return { ...agent, system: `${kind.definition?.body || agent.system}\n\n${REPORT_BACK}` };
}

function makeAssignment(prompt: string, kind: AgentKind, parent: ParentSession, chosen?: ChosenModel): Assignment {
  const { name, profile, definition } = kind;
  const agent = assembleKind(kind, parent, chosen);
  if (definition) {
    warnOfUnsupported(definition, parent.warnings.once);
    for (const problem of toolProblems(definition, agent.tools)) parent.warnings.once(problem);
  }
  const turns = Number(definition?.fields.get("maxturns"));
  const calls = turns >= 1 ? Math.floor(turns) : profile.subagentCalls;
  const widestMode = definition && readWidestMode(definition);
  const listed = definition && parseListedTools(definition, agent.tools, parent.workspace.scope);
  const makeAgent = (workspace: Workspace): Agent => assembleKind(kind, parent, chosen, workspace);
  const onlyReads = agent.tools.every((tool) => tool.onlyReads);
  return {
    prompt: { text: prompt },
    name,
    profile,
    makeAgent,
    model: chosen?.model,
    onlyReads,
    calls,
    widestMode,
    listed,
  };
}

async function runTask(kind: AgentKind, parent: ParentSession, member: Member, budget: Budget): Promise<ToolOutput> {
  const { runSubagent } = await import("./subagent.ts");
  const { openOwnModel } = await import("./subagent-model.ts");
  const chosen = await openOwnModel(kind.definition, parent, { signal: member.signal, budget });
  try {
    return await runSubagent(parent, makeAssignment(member.prompt, kind, parent, chosen), member, budget);
  } finally {
    await chosen?.model.close?.();
  }
}

/** Tells the user now, and the model at its next step. */
function tellOfEnd(
  { opened: { log } }: ParentSession,
  { number, prompt, wasLeftOut }: Member,
  report: ToolOutput,
): void {
  const { subagent, changes = [] } = report.data ?? {};
  const outcome =
    subagent?.reason === "completed" ? "is done" : `has ended (${subagent?.reason ?? oneLine(report.output, 200)})`;
  const paths = changes.map(({ path }) => path);
  const merged = paths.length > 0 ? ` It changed ${firstNames(paths, MOST_NAMED)}.` : "";
  log.append({
    event: "notice",
    kind: "subagent",
    text: `Subagent ${number} ${outcome}: "${oneLine(prompt, 60)}".${wasLeftOut ? " Its change was left out." : merged}`,
  });
  tell(log, {
    kind: "subagent",
    text: `Subagent ${number} has ended, and reports:\n${report.output}`,
    data: report.data,
  });
}

export function taskTool(kinds: AgentKinds, parent: ParentSession): Tool {
  const aliases = ["Task", "Agent"];
  return defineTool({
    name: "task",
    title: "Task",
    aliases,
    subject: ({ kind, prompt }) => [kind || "research", prompt].filter((text) => typeof text === "string").join(": "),
    hookFields: { kind: "subagent_type" },
    dispensable: kinds.definitions.length === 0,
    description: "Hand a self-contained job to a subagent. Those in one reply run together.",
    input: z.object({
      prompt: filledText(),
      kind: z.optional(described(z.string(), "research (default; reads, cites) or coding")),
      run_in_background: z.optional(z.boolean()),
    }),
    example: { prompt: "Where are retries configured?" },
    concurrent: () => true,
    prepare({ prompt, kind: asked, run_in_background: wantsBackground = false }, { callId, signal, budget }) {
      const kind = kinds.find(asked || undefined);
      if (!kind) throw new Error(`There is no kind ${asked}. The kinds are: ${kinds.names.join(", ")}.`);
      const subjects = [kind.name, asked ?? "", ...kind.aliases.slice(0, 1)];
      return {
        effects: [{ kind: "use", names: [...aliases, "task"], subjects }],
        preview: { kind: "text", text: prompt },
        async run() {
          // Between turns, undo would not see what a command did to the project from its fork.
          const inBackground = wantsBackground && (await forksHold(parent.workspace, parent.opened.log.state));
          const facts = { callId, kind: kind.name, prompt, inBackground };
          const { number, result } = parent.subagents.start(facts, signal, async (member) => {
            const report = await runAction({ effects: [], run: () => runTask(kind, parent, member, budget) });
            if (inBackground) tellOfEnd(parent, member, report);
            if (member.mergedAlone?.length)
              await (await import("./judge-merge.ts")).judgeMerge(parent, member, member.mergedAlone);
            return report;
          });
          return inBackground
            ? { output: `Started subagent ${number}. You will get its report when it ends.` }
            : result;
        },
      };
    },
  });
}
