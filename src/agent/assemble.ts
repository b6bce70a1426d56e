// The one place where an agent's tools are put together.
import type { Extension, ToolCall } from "../core/extension.ts";
import { runAction } from "../core/run-calls.ts";
import type { Agent } from "../core/run.ts";
import { type Advice, shortened, strictest, type Tool, type ToolContext, type ToolOutput } from "../core/tool.ts";
import { offer } from "../extensions/mcp/on-demand.ts";
import type { Profile, ProfileContext } from "../profiles/profile.ts";
import { type AskUser, askUserTool } from "../tools/ask-user.ts";
import type { SessionOptions } from "./options.ts";
import { isAmong, withSystemText } from "./terms/script.ts";

export interface Assembly {
  profile: Profile;
  context: ProfileContext;
  extensions: readonly Extension[];
  /** The model's, in tokens. */
  window: number;
  /** Narrows the tools, for a subagent. */
  mayUse?(tool: Tool): boolean;
  options: SessionOptions;
  askUser?: AskUser;
}

const withRemarks = (result: ToolOutput, remarks: readonly string[]): ToolOutput =>
  remarks.length === 0 ? result : { ...result, output: [result.output, ...remarks].join("\n\n"), printed: undefined };

/** The extensions' decision on a call. They may change its input, and add to `remarks`. */
async function adviceOn(
  call: ToolCall,
  extensions: readonly Extension[],
  context: ToolContext,
  remarks: string[],
): Promise<Advice | undefined> {
  let advice: Advice | undefined;
  for (const extension of extensions) {
    const changes = (await extension.beforeCall?.(call, context)) ?? {};
    advice = strictest([advice, changes.advice]);
    if (advice?.decision === "deny") break;
    call.input = changes.input ?? call.input;
    remarks.push(...(changes.remarks ?? []));
  }
  return advice;
}

/** A yes to one part is no yes to the others. */
function ofAllParts(opinions: readonly (Advice | undefined)[]): Advice | undefined {
  const advice = strictest(opinions);
  return advice?.decision === "allow" && opinions.includes(undefined) ? undefined : advice;
}

/** The tool with the extensions' `beforeCall` and `afterCall` around it, or around each part of a call that has parts. */
function extended(tool: Tool, extensions: readonly Extension[], isLean: boolean): Tool {
  const prepare: Tool["prepare"] = async (input, context) => {
    const split = await tool.split?.(input, context);
    const calls = (split?.parts ?? [{ tool, input }]).map((part): ToolCall => ({ id: context.callId, ...part }));
    const remarks: string[] = [];
    const opinions: (Advice | undefined)[] = [];
    for (const call of calls) {
      const advice = await adviceOn(call, extensions, context, remarks);
      if (advice?.decision === "deny")
        return { effects: [], advice, run: () => ({ output: "Not run.", isError: true }) };
      opinions.push(advice);
    }
    const advice = ofAllParts(opinions);
    const inputs = calls.map((call) => call.input);
    const action = await (split ? split.prepare(inputs, context) : tool.prepare(inputs[0] ?? input, context));
    async function beforeQuestion(): Promise<Advice | undefined> {
      const answers: (Advice | undefined)[] = [];
      for (const call of calls)
        answers.push(
          strictest(await Promise.all(extensions.map(async (each) => each.beforeQuestion?.(call, context)))),
        );
      return ofAllParts(answers);
    }
    async function run(): Promise<ToolOutput> {
      const result = await runAction(action);
      for (const extension of extensions)
        for (const call of calls) remarks.push(...((await extension.afterCall?.(call, result, context)) ?? []));
      const isForModel = context.log.state.run.ownCall?.id !== context.callId;
      return withRemarks(isLean && isForModel && result.lean ? result.lean(result) : result, [...new Set(remarks)]);
    }
    const parts = split && calls.map((call) => ({ name: call.tool.name, input: call.input }));
    return { ...action, advice, beforeQuestion, parts, run };
  };
  return { ...tool, prepare };
}

/** A program's own tool, inside undo's snapshots unless it only reads. */
function recorded(tool: Tool, { recorder, shell }: ProfileContext["workspace"]): Tool {
  const prepare: Tool["prepare"] = async (input, context) => {
    const action = await tool.prepare(input, context);
    const work = async (): Promise<ToolOutput> => action.run();
    const run = async (): Promise<ToolOutput> =>
      (await recorder.aroundCommand(context.signal, () => shell.hasRunningJobs, work)).value;
    return { ...action, run };
  };
  return tool.onlyReads ? tool : { ...tool, prepare };
}

/** The profile's agent with its whole tool list. Of two tools with one name the later stays, so a program's own does. */
export function assembleAgent({ profile, context, extensions, window, mayUse, options, askUser }: Assembly): Agent {
  const isSubagent = mayUse !== undefined;
  const agent = isSubagent ? profile.buildAgent(context) : withSystemText(profile.buildAgent(context), options);
  const asking = askUser && profile.extensible && !isSubagent ? [askUserTool(askUser)] : [];
  const added = profile.extensible ? extensions.flatMap((extension) => extension.tools?.() ?? []) : [];
  const own = ((profile.extensible && options.tools) || []).map((tool) => recorded(tool, context.workspace));
  const byName = new Map([...agent.tools, ...asking, ...added, ...own].map((tool) => [tool.name, tool]));
  const short = profile.shortens && context.traits.prompt === "short";
  const isOffered = (tool: Tool): boolean => (mayUse?.(tool) ?? true) && isAmong(tool, options);
  const usable = [...byName.values()].filter((tool) => (tool.madeOf ?? [tool]).every(isOffered));
  const replaced = new Set(usable.map(({ replaces }) => replaces));
  // A small model does best with the plainest results.
  const isLean = !context.traits.guided;
  const tools = usable
    .map((tool) =>
      extended(replaced.has(tool.name) && !own.includes(tool) ? { ...tool, unlisted: true } : tool, extensions, isLean),
    )
    .map((tool) => (short ? shortened(tool) : tool));
  const usual = tools.filter(({ onDemand }) => !onDemand);
  const many = tools.filter(({ onDemand }) => onDemand);
  const offered = offer(many, context.workspace.scope, window).filter(
    ({ name }) => !own.some((tool) => tool.name === name),
  );
  return { ...agent, tools: [...usual, ...offered] };
}
