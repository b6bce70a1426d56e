import * as z from "zod/mini";
import { messageOf, oneLine, plain } from "../base/text.ts";
import type { Tool, ToolContext, ToolOutput } from "../core/tool.ts";
import { type Command, within } from "../shell/command.ts";
import { matchInTime } from "../workspace/time-limit.ts";
import { takeOutput } from "./command-output.ts";
import { explainJob } from "./connections.ts";
import { defineTool } from "./define.ts";
import { exitLine } from "./run-command.ts";
import type { Workspace } from "./workspace.ts";

/** A look at a silent job waits a little, so that polling does not burn calls. */
const LOOK_MS = 2000;
const DEFAULT_WAIT_SECONDS = 120;
const TOO_SLOW = "That pattern takes too long to match. Use a simpler one.";
/** How much of the output so far is searched again with each new piece, which may end a line that it began. */
const OVERLAP = 4096;

/** The jobs whose end the model has been told of. */
export const knownEnds = new WeakSet<Command>();

const input = z.object({
  id: z.string(),
  action: z.enum(["output", "wait", "kill"]),
  pattern: z.optional(z.string()),
  timeout: z.optional(z.number().check(z.positive("must be over 0"))),
});

function compilePattern(source: string): RegExp {
  const folded = source.startsWith("(?i)");
  try {
    return new RegExp(source.slice(folded ? 4 : 0), folded ? "im" : "m");
  } catch (error) {
    throw new Error(`pattern must be a regular expression. ${messageOf(error)}`);
  }
}

/** Waits until the job ends, its unread output matches, or the time is over. Resolves to whether it matched. */
async function watch(job: Command, pattern: RegExp | undefined, ms: number, signal: AbortSignal): Promise<boolean> {
  let matched = false;
  let failure: Error | undefined;
  let recent = "";
  const seen = new Promise<void>((resolve) => {
    const look = (chunk: Buffer): void => {
      if (!pattern || matched || failure || chunk.length === 0) return;
      recent = recent.slice(-OVERLAP) + chunk.toString();
      try {
        matched = matchInTime(() => pattern.test(plain(recent)), TOO_SLOW);
      } catch (error) {
        failure = error as Error;
      }
      if (matched || failure) resolve();
    };
    const { head, tail } = job.output.peek();
    look(Buffer.concat([head, tail]));
    job.output.onChunk = look;
  });
  if (job.running) await within(ms, Promise.race([Promise.all([job.exited, job.ended]), seen]), signal);
  job.output.onChunk = undefined;
  if (failure) throw failure;
  if (job.running) await job.drain();
  return matched;
}

async function report(
  { scope }: Workspace,
  id: string,
  job: Command,
  context: ToolContext,
  match = "",
): Promise<ToolOutput> {
  const output = takeOutput(job.output, scope.caps.characters) || "(no new output)";
  const problem = await explainJob(job, output, context);
  const remark = problem ? `${problem} ${match}` : match;
  // The time makes each look at a running job differ, so that waiting is not taken for a loop.
  const age = ((Date.now() - job.startedAt) / 1000).toFixed(1);
  if (job.running) return { output: `${output}\n[${remark}Job ${id} is still running, after ${age} s.]` };
  knownEnds.add(job);
  return {
    output: `${output}\n[${remark}Job ${id} has ended. ${exitLine(job)}]`,
    data: { job: { command: job.text, exit_code: job.exitCode ?? null } },
  };
}

async function kill({ scope }: Workspace, id: string, job: Command): Promise<ToolOutput> {
  await job.stop();
  knownEnds.add(job);
  return { output: `${takeOutput(job.output, scope.caps.characters) || "(no new output)"}\n[Job ${id} was killed.]` };
}

export const jobTool = (workspace: Workspace): Tool =>
  defineTool({
    name: "job",
    title: "Job",
    kind: "execute",
    aliases: ["BashOutput", "KillShell"],
    hookFields: { id: "bash_id" },
    dispensable: true,
    description: "Read a background job's new output, wait for its end or a regex, or kill it.",
    input,
    example: { id: "1", action: "wait", pattern: "listening on" },
    prepare({ id, action, pattern: source, timeout = DEFAULT_WAIT_SECONDS }, context) {
      const { signal } = context;
      const { jobs } = workspace.shell;
      const job = jobs.get(id);
      const known = [...jobs.keys()].join(", ");
      if (!job)
        throw new Error(
          `There is no job ${id}. ${known ? `The jobs are: ${known}.` : "No job has started since Kerf did."}`,
        );
      if (source && action !== "wait") throw new Error('pattern goes only with action "wait".');
      const pattern = source ? compilePattern(source) : undefined;
      async function run(running: Command): Promise<ToolOutput> {
        if (action === "kill" && running.running) return kill(workspace, id, running);
        if (action !== "wait") {
          await watch(running, /^/, LOOK_MS, signal);
          return report(workspace, id, running, context);
        }
        const matched = await watch(running, pattern, timeout * 1000, signal);
        const remark = pattern && `The output ${matched ? "matches" : "did not match"} ${oneLine(source ?? "", 80)}. `;
        return report(workspace, id, running, context, remark);
      }
      return { effects: [], run: () => run(job) };
    },
  });
