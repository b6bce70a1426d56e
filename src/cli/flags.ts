// The commands and flags. The parser, the help and the shell completions all come from these tables.
import { MODES } from "../core/entries.ts";
import { EFFORTS } from "../core/model.ts";

export const COMMANDS = {
  ask: { operand: "QUESTION", about: "Answer a question about a folder, with checked citations" },
  review: { about: "Review the uncommitted change, with a checked quote for each finding" },
  verify: { about: "Show by the tests whether the uncommitted change works, with no model" },
  map: { about: "Print the repository map that the model gets" },
  sessions: { about: "List this workspace's sessions" },
  cost: { about: "Sum what all sessions have cost, by day, project and model" },
  trace: { operand: "[SESSION]", about: "Tell the story of a session" },
  replay: { operand: "[SESSION]", about: "Run the loop again on a session's record, with no key and no effect" },
  diff: { operand: "[-- PATH...]", about: "Show what a session changed; piped, as a patch" },
  undo: { operand: "[PATH...]", about: "Take back the latest turn's file changes" },
  redo: { operand: "[PATH...]", about: "Restore what undo took back" },
  eval: { operand: "SUITE", about: "Run tasks in fresh copies and score them" },
  acp: { about: "Serve an editor through the Agent Client Protocol" },
  models: { about: "List the models that you can reach, with price and window" },
  trust: { about: "Trust this workspace's settings" },
  mcp: { operand: "login|logout NAME", about: "Sign in to an MCP server, or out" },
  doctor: { about: "Check keys, model, sandbox and settings" },
  completion: { operand: "SHELL", about: "Print the completion script for bash, zsh or fish" },
} as const satisfies Record<string, { operand?: string; about: string }>;

/** `run` is `kerf` and `kerf -p`. */
export type CommandName = keyof typeof COMMANDS | "run";

export interface FlagSpec {
  short?: string;
  /** The name of its value. A switch has none. */
  value?: string;
  choices?: readonly string[];
  repeats?: boolean;
  /** Another name that it goes by, which is Claude Code's. */
  also?: string;
  /** It takes several values in a row. */
  list?: "rules" | "folders" | "configs";
  mayBeEmpty?: boolean;
  /** A tab does not offer it, as it would stand in the way of a flag that is typed far more. */
  rare?: boolean;
  /** Undefined for a flag that every command takes. */
  commands?: readonly CommandName[];
  about: string;
}

const RUN = ["run"] as const;
const CODING = ["run", "acp"] as const;
const JUDGING = [...CODING, "verify"] as const;
const AGENTS = ["run", "ask"] as const;
const MODELS = ["run", "ask", "eval"] as const;
const EVAL = ["eval"] as const;
const RULES = {
  value: "RULES",
  repeats: true,
  list: "rules",
  mayBeEmpty: true,
  commands: [...AGENTS, "acp", "verify"],
} as const;

export const FLAGS = {
  print: { short: "p", commands: [...AGENTS, "review"], about: "Do one task, print the answer and exit" },
  model: {
    value: "MODEL",
    commands: [...MODELS, "doctor", "acp", "review"],
    about: "PROVIDER/ID, a bare id, sonnet, opus or haiku; A,B tries A first",
  },
  effort: {
    value: "LEVEL",
    choices: EFFORTS,
    commands: [...MODELS, "doctor", "acp", "review"],
    about: "How hard the model thinks",
  },
  login: { rare: true, commands: ["acp"], about: "Save a provider's key and exit, as an editor's sign-in does" },
  root: { value: "DIR", about: "The workspace (default: the current folder)" },
  worktree: {
    short: "w",
    value: "NAME",
    commands: ["run", "sessions", "trace", "replay", "diff", "undo", "redo", "review", "verify"],
    about: "Work in the git worktree of this name, apart from the checkout",
  },
  "add-dir": {
    value: "DIR",
    repeats: true,
    list: "folders",
    commands: CODING,
    about: "A further folder to read and write in",
  },
  "permission-mode": {
    value: "MODE",
    choices: MODES,
    commands: [...AGENTS, "eval", "acp"],
    about: "What runs without asking",
  },
  allow: {
    value: "RULE",
    repeats: true,
    commands: [...AGENTS, "acp", "verify"],
    about: "Allow without asking, such as 'Bash(npm test *)'",
  },
  deny: {
    value: "RULE",
    repeats: true,
    commands: [...AGENTS, "acp", "review", "verify"],
    about: "Refuse in every mode, such as 'Read(.env)'",
  },
  "allowed-tools": {
    ...RULES,
    also: "allowedTools",
    about: "Allow these, and by default nothing else that changes things",
  },
  "disallowed-tools": { ...RULES, also: "disallowedTools", about: "Refuse these in every mode" },
  tools: { ...RULES, value: "TOOLS", commands: CODING, about: "Offer only these of Kerf's tools" },
  "dangerously-skip-permissions": { commands: CODING, about: "The mode danger-full-access" },
  "permission-prompts": {
    value: "WHO",
    rare: true,
    choices: ["host", "none"],
    commands: AGENTS,
    about: "With none, refuse whatever would ask",
  },
  "allow-network": { commands: JUDGING, about: "Give sandboxed commands the network" },
  trust: {
    commands: [...AGENTS, "doctor", "models", "acp", "mcp", "review", "verify"],
    about: "Trust the project's settings for this run",
  },
  plan: { commands: [...MODELS, "acp"], about: "Plan first; change nothing until the plan is approved" },
  check: { value: "COMMAND", commands: JUDGING, about: "The task is done only when this command passes" },
  "no-check": { commands: CODING, about: "Run no tests to judge a turn" },
  "require-proof": { commands: JUDGING, about: "A change to source that no test shows is not done" },
  "allow-test-changes": { commands: JUDGING, about: "Accept a check that passes only because the tests changed" },
  attempts: { value: "N", commands: CODING, about: "Try afresh, up to N times, until the check passes" },
  parallel: { commands: CODING, about: "Run the attempts side by side" },
  strict: { commands: JUDGING, about: "The check must also pass with the tests as they were" },
  continue: { short: "c", commands: AGENTS, about: "Go on with the latest session" },
  resume: { short: "r", value: "[SESSION]", mayBeEmpty: true, commands: AGENTS, about: "Go on with a session" },
  fork: { commands: AGENTS, about: "Go on in a copy of the session" },
  "fork-session": { commands: AGENTS, about: "The same, but only with -c or --resume" },
  "session-id": { value: "UUID", commands: AGENTS, about: "The new session's id" },
  rewind: { value: "N", commands: RUN, about: "With -c or --resume: go back to before the Nth latest prompt" },
  name: { short: "n", value: "NAME", commands: [...AGENTS, "review"], about: "Name the new session" },
  "max-turns": {
    value: "CALLS",
    commands: [...MODELS, "acp", "review"],
    about: "Most model calls for a prompt (200; ask: 15; review: 40)",
  },
  "max-budget-usd": {
    value: "DOLLARS",
    commands: [...MODELS, "acp", "review"],
    about: "Most dollars (none; ask: 0.50; review: 2)",
  },
  "max-seconds": {
    value: "SECONDS",
    commands: [...MODELS, "acp", "review", "verify"],
    about: "Most seconds for a prompt (none; ask: 60; review: 600)",
  },
  "context-window": { value: "TOKENS", commands: [...MODELS, "review", "doctor", "acp"], about: "The model's window" },
  trace: { value: "FILE", commands: [...AGENTS, "review"], about: "Write a live copy of the log" },
  "mcp-config": {
    value: "FILE",
    repeats: true,
    list: "configs",
    commands: [...CODING, "mcp"],
    about: "Further MCP servers",
  },
  "strict-mcp-config": { commands: CODING, about: "Start only the servers of --mcp-config" },
  settings: {
    value: "FILE",
    repeats: true,
    commands: [...AGENTS, "doctor", "models", "acp", "mcp", "review", "verify"],
    about: "Further settings, as a file or as JSON",
  },
  "plugin-dir": {
    value: "DIR",
    repeats: true,
    commands: [...CODING, "doctor", "mcp"],
    about: "Load a plugin from a folder",
  },
  "system-prompt": { value: "TEXT", mayBeEmpty: true, commands: CODING, about: "Replace Kerf's system prompt" },
  "system-prompt-file": { value: "FILE", commands: CODING, about: "The same, from a file" },
  "append-system-prompt": {
    value: "TEXT",
    mayBeEmpty: true,
    commands: [...AGENTS, "acp", "review"],
    about: "Add to the system prompt",
  },
  "append-system-prompt-file": {
    value: "FILE",
    commands: [...AGENTS, "acp", "review"],
    about: "The same, from a file",
  },
  "json-schema": { value: "SCHEMA", commands: RUN, about: "With -p: the answer is JSON that fits this text or file" },
  "input-format": {
    value: "FORMAT",
    choices: ["text", "stream-json"],
    commands: RUN,
    about: "With -p: what comes on standard input",
  },
  "output-format": {
    value: "FORMAT",
    choices: ["text", "json", "stream-json"],
    commands: [...MODELS, "review", "sessions", "cost", "models", "verify"],
    about: "What goes to standard output",
  },
  session: { value: "SESSION", commands: ["diff", "undo", "redo"], about: "The session whose changes these are" },
  turn: { value: "N", commands: ["diff"], about: "Only the turn of the Nth latest prompt" },
  "dry-run": { commands: ["undo", "redo"], about: "Show what would be done, and do nothing" },
  search: { value: "WORDS", commands: ["models"], about: "Only those with these words in their names" },
  default: { value: "MODEL", commands: ["models"], about: "Keep this model as the default" },
  live: { commands: ["doctor"], about: "Also try the model, at a small cost, and the sandbox" },
  "fail-on-findings": { commands: ["review"], about: "Exit with 3 if there is any finding" },
  base: {
    value: "REF",
    commands: ["review", "verify"],
    about: "Take all that the branch has added since it left this one",
  },
  markdown: {
    value: "FILE",
    commands: ["verify"],
    about: "Write the verdict for a pull request; - is standard output",
  },
  hook: { commands: ["verify"], about: "Answer as a hook of Claude Code" },
  html: { value: "FILE", commands: ["trace"], about: "Write the trace as one page" },
  repeat: { value: "TIMES", commands: EVAL, about: "Runs of each task" },
  jobs: { value: "COUNT", commands: EVAL, about: "Runs at once" },
  out: { value: "DIR", commands: EVAL, about: "Where results go; a stopped eval resumes from there" },
  agent: { value: "COMMAND", commands: EVAL, about: "Score another agent" },
  compare: { value: "DIR", repeats: true, commands: EVAL, about: "Compare with an earlier result, task by task" },
  help: { short: "h", about: "Show this help" },
  version: { short: "v", about: "Show the version" },
} as const satisfies Record<string, FlagSpec>;

export type FlagName = keyof typeof FLAGS;

export type FlagValues = {
  [Name in FlagName]?: (typeof FLAGS)[Name] extends { choices: readonly (infer Choice)[] }
    ? Choice
    : (typeof FLAGS)[Name] extends { repeats: true }
      ? string[]
      : (typeof FLAGS)[Name] extends { value: string }
        ? string
        : boolean;
};
