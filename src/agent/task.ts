// The task tool: from a kind to a subagent.
import * as z from "zod/mini";
import type { Agent } from "../core/run.ts";
import type { Tool } from "../core/tool.ts";
import {
  type AgentKind,
  type AgentKinds,
  mayUse,
  parseListedTools,
  toolProblems,
  widestModeOf,
} from "../extensions/agents.ts";
import { warnOfUnsupported } from "../extensions/definitions.ts";
import type { ChosenModel } from "../models/choose.ts";
import { defineTool, described, filledText } from "../tools/define.ts";
import { mendInput } from "../tools/mend-input.ts";
import type { Assignment, ParentSession } from "./subagent.ts";

const REPORT_BACK =
  "Another agent gave you this task, and it sees only your last message. Put all that it needs there.";

function agentOf(kind: AgentKind, parent: ParentSession, chosen?: ChosenModel): Agent {
  const agent = parent.assemble(kind.profile, (tool) => mayUse(kind, tool), chosen);
  // A profile that is closed to additions has its own way to report.
  if (!kind.profile.extensible) return agent;
  return { ...agent, system: `${kind.definition?.body || agent.system}\n\n${REPORT_BACK}` };
}

const onlyReads = ({ tools }: Agent): boolean => tools.every((tool) => tool.onlyReads);

function makeAssignment(prompt: string, kind: AgentKind, parent: ParentSession, chosen?: ChosenModel): Assignment {
  const { name, profile, definition } = kind;
  const agent = agentOf(kind, parent, chosen);
  if (definition) {
    warnOfUnsupported(definition, parent.warnings.once);
    for (const problem of toolProblems(definition, agent.tools)) parent.warnings.once(problem);
  }
  const turns = Number(definition?.fields.get("maxturns"));
  const calls = turns >= 1 ? Math.floor(turns) : profile.subagentCalls;
  const widestMode = definition && widestModeOf(definition);
  const listed = definition && parseListedTools(definition, agent.tools, parent.workspace.scope);
  return { prompt, name, profile, agent, model: chosen?.model, onlyReads: onlyReads(agent), calls, widestMode, listed };
}

export function taskTool(kinds: AgentKinds, parent: ParentSession): Tool {
  const aliases = ["Task", "Agent"];
  const tool: Tool = defineTool({
    name: "task",
    title: "Task",
    aliases,
    subject: ({ kind, prompt }) => [kind || "research", prompt].filter((text) => typeof text === "string").join(": "),
    hookFields: { kind: "subagent_type" },
    dispensable: kinds.definitions.length === 0,
    description:
      "Hand a self-contained job to a subagent with its own context. Research tasks in one reply run together.",
    input: z.object({
      prompt: filledText(),
      kind: z.optional(described(z.string(), "research (default; reads, cites) or coding")),
    }),
    example: { prompt: "Where are retries configured?" },
    concurrent(input) {
      const { kind: asked } = mendInput(input, tool.schema) as Record<string, unknown>;
      const kind = kinds.find((typeof asked === "string" && asked) || undefined);
      return kind !== undefined && onlyReads(agentOf(kind, parent));
    },
    prepare({ prompt, kind: asked }, context) {
      const kind = kinds.find(asked || undefined);
      if (!kind) throw new Error(`There is no kind ${asked}. The kinds are: ${kinds.names.join(", ")}.`);
      const subjects = [kind.name, asked ?? "", ...kind.aliases.slice(0, 1)];
      return {
        effects: [{ kind: "use", names: [...aliases, "task"], subjects }],
        preview: { kind: "text", text: prompt },
        async run() {
          const { runSubagent } = await import("./subagent.ts");
          const chosen = await (await import("./subagent-model.ts")).ownModel(kind.definition, parent, context);
          try {
            return await runSubagent(parent, makeAssignment(prompt, kind, parent, chosen), context);
          } finally {
            await chosen?.model.close?.();
          }
        },
      };
    },
  });
  return tool;
}
