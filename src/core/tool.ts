import type { Budget } from "./budget.ts";
import type { ResultData } from "./entries.ts";
import type { Journal } from "./log.ts";
import type { ImageBlock } from "./messages.ts";
import type { ToolDefinition } from "./model.ts";
import type { Note } from "./notes.ts";

/** One simple command out of a command line. */
export interface CommandPart {
  /** Its words with quoting removed. Allow rules must match this. */
  text: string;
  /** What else it amounts to, such as the command behind `env` or `sudo`. Deny and ask rules match these too. */
  aliases: string[];
  /** What it would throw away, for a git command that discards uncommitted work. */
  discards?: string;
  /** It only reshapes what is piped into it, as `tail` does. */
  onlyFilters?: boolean;
}

export interface CommandEffect {
  kind: "command";
  command: string;
  parts: CommandPart[];
  /** False when the parts are a guess. Such a command never matches an allow rule. */
  parsed: boolean;
  /** Real paths that it plainly reads or redirects to. An empty string is a path known only at run time. */
  reads: string[];
  writes: string[];
  /** Whether a working sandbox is there to hold it. */
  sandboxed: boolean;
  access?: "network" | "unsandboxed";
}

/** A connection that a sandboxed command tries to make. */
export interface ConnectEffect {
  kind: "connect";
  host: string;
  port: number;
  /** The host is this machine, or an address of its own network. */
  isPrivate?: boolean;
  /** The allowed name that led to this private address. */
  resolvedFrom?: string;
  /** The command, where it is known. */
  command?: CommandEffect;
}

/** Every call has one of these for its tool. */
export interface UseEffect {
  kind: "use";
  /** Every name that a rule may know the tool by. The first is the one to offer in a new rule. */
  names: string[];
  /** What a rule such as `Task(reviewer)` is matched against. */
  subjects?: string[];
  /** For a tool whose effects Kerf can't see: what its maker says of them. */
  declared?: "reads" | "writes" | "nothing";
}

/** `path` is real and absolute; `named` is the path before links were followed. `temporary` is the sandbox's /tmp. */
export type Effect =
  | { kind: "read" | "write"; path: string; named: string; temporary?: boolean }
  | CommandEffect
  | ConnectEffect
  | { kind: "fetch"; host: string }
  /** `feeUsd` is the most that the service charges for it, beside tokens. */
  | { kind: "search"; feeUsd: number }
  | UseEffect;

export interface Preview {
  kind: "diff" | "command" | "text";
  text: string;
}

export interface EditedFile {
  path: string;
  /** Undefined where there was, or is, no file. */
  before: string | undefined;
  after: string | undefined;
}

export interface ToolOutput {
  /** What the model reads. The tool caps it. */
  output: string;
  /** For a command that Kerf had nothing to add to but its success: what it printed. */
  printed?: string;
  isError?: boolean;
  images?: ImageBlock[];
  data?: ResultData;
  /** Told to the model after the results of this reply. */
  notes?: Note[];
  /** Gives the result in fewer tokens, with a word on how to get the rest. Extensions and Kerf itself get it whole. */
  lean?(whole: ToolOutput): ToolOutput;
  /** For extensions. It is not logged. */
  edited?: EditedFile[];
}

/** An extension's opinion of a call. It can answer or raise a question, never lift a refusal. */
export interface Advice {
  decision: "allow" | "ask" | "deny";
  why: string;
}

const STRICTEST_FIRST = ["deny", "ask", "allow"] as const;

export const strictest = (opinions: readonly (Advice | undefined)[]): Advice | undefined =>
  STRICTEST_FIRST.flatMap((decision) => opinions.filter((opinion) => opinion?.decision === decision))[0];

export interface PermissionRequest {
  effects: Effect[];
  preview?: Preview;
  advice?: Advice;
  /** What a refusal names, if it stops less than the whole call. */
  subject?: string;
  /** The single calls that it amounts to, if it was split. */
  parts?: { name: string; input: Record<string, unknown> }[];
  /** Called if the gate would ask. Its advice may spare the user the question. */
  beforeQuestion?(): Promise<Advice | undefined>;
}

export interface Action extends PermissionRequest {
  run(): Promise<ToolOutput> | ToolOutput;
}

export interface ToolContext {
  callId: string;
  log: Journal;
  budget: Budget;
  /** Aborts on an interrupt or at the time limit. */
  signal: AbortSignal;
  /** Output so far, for a live display. */
  progress(text: string): void;
  /** Puts effects that show only while running to the gate. Resolves to the refusal, if there is one. */
  permit(request: PermissionRequest): Promise<string | undefined>;
  /** There is somebody to answer the gate's questions. */
  canAsk: boolean;
  /** Whether the gate would refuse these effects outright. Logs nothing. */
  wouldRefuse(request: PermissionRequest): boolean;
}

/** What the rest of Kerf needs to know of a tool. None of it is sent to the model. */
export interface ToolFacts {
  /** For a screen. Default: the name. */
  title?: string;
  /** `note` is for a tool that acts on the conversation alone. */
  kind?: "read" | "search" | "edit" | "execute" | "fetch" | "note";
  /** What a call acts on, for a screen. Default: its most telling field. */
  subject?(input: Record<string, unknown>): string;
  /** Its other names in rules, hooks and subagents' definitions. The first is the one that Claude Code would use. */
  aliases?: string[];
  /** Claude Code's names for its fields, which hooks get. Present, if only empty, for each of Kerf's own tools. */
  hookFields?: Record<string, string>;
  /** It changes nothing outside the conversation. */
  onlyReads?: boolean;
  /** A short prompt leaves it unlisted. */
  dispensable?: boolean;
  /** Optional fields that a short prompt does not mention. A call that has them still works. */
  rareFields?: string[];
  /** The fields that a call needs once those are left out. */
  requiredIfShort?: string[];
  /** The tools that it can do the work of. An agent that lacks one of them lacks this one too. */
  madeOf?: Tool[];
  /** A tool that is unlisted wherever this one is there. */
  replaces?: string;
  /** It is one of possibly very many, which are then looked up on demand. */
  onDemand?: boolean;
  /** Its definition is left out of requests, to save tokens. A call to it still runs. */
  unlisted?: boolean;
  /** Whether this call may run beside its neighbours. */
  concurrent?(input: Record<string, unknown>): boolean;
}

/** A call that makes several changes, as the single calls that it amounts to. */
export interface Split {
  parts: { tool: Tool; input: Record<string, unknown> }[];
  /** As `Tool.prepare`, given each part's input as the extensions left it. */
  prepare(inputs: Record<string, unknown>[], context: ToolContext): Promise<Action> | Action;
}

export interface Tool extends ToolDefinition, ToolFacts {
  /** Checks the input and changes nothing. An error thrown here or by `run` becomes an error result. */
  prepare(input: Record<string, unknown>, context: ToolContext): Promise<Action> | Action;
  /** Extensions see the parts in place of the call. Resolves to undefined for a call that has none. */
  split?(input: Record<string, unknown>, context: ToolContext): Promise<Split | undefined>;
}

export const namesOf = ({ name, aliases = [] }: Pick<Tool, "name" | "aliases">): string[] => [...aliases, name];

/** The tool with these fields left out of its schema. A call that has them still works. */
export function unlistFields(tool: Tool, names: readonly string[], required = tool.schema.required): Tool {
  const fields = Object.entries(tool.schema.properties ?? {}).filter(([name]) => !names.includes(name));
  return { ...tool, schema: { ...tool.schema, properties: Object.fromEntries(fields), required } };
}

/** The tool as a short prompt shows it. */
export function shortened(tool: Tool): Tool {
  const { dispensable, rareFields, requiredIfShort } = tool;
  if (dispensable) return { ...tool, unlisted: true };
  return rareFields ? unlistFields(tool, rareFields, requiredIfShort) : tool;
}

/** What a command printed itself, without Kerf's remarks below it. */
export const printedBy = ({ output, data }: Pick<ToolOutput, "output" | "data">): string =>
  output.split("\n", data?.command?.printed_lines).join("\n");
