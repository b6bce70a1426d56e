// What Claude Code's command line means here, where that is more than another spelling of a flag.
import { modeNamed } from "../config/settings/modes.ts";
import { statOf } from "../workspace/paths.ts";
import type { FlagSpec, FlagValues } from "./flags.ts";

/** The flags that a mode's name stands for. `plan` leaves open which mode follows the plan. */
export function flagsForMode(name: string): FlagValues | undefined {
  const named = modeNamed(name);
  if (!named) return undefined;
  if (named.planning) return { plan: true };
  return { "permission-mode": named.mode, ...(named.dontAsk && { "permission-prompts": "none" }) };
}

/** Switches that ask for what Kerf does anyway. */
export const ALREADY_SO = new Set([
  "verbose",
  "no-chrome",
  "allow-dangerously-skip-permissions",
  "exclude-dynamic-system-prompt-sections",
  "include-hook-events",
  "replay-user-messages",
]);

const NEAREST: [flags: string, nearest: string][] = [
  ["--agent", "--system-prompt-file takes an agent's text, and --tools its tools."],
  ["--agents", "Put each subagent in a file in .claude/agents."],
  ["--autocompact", "--context-window and the compaction.threshold setting say when to compact."],
  ["--ax-screen-reader", "TERM=dumb gives plain lines."],
  [
    "--bare --safe-mode --setting-sources",
    "An empty HOME leaves your set-up out, and --settings adds to it. A project's hooks and servers run only once trusted.",
  ],
  ["--betas", "The endpoints setting says how a service is reached."],
  ["--bg --background", "Run kerf -p in your shell's background; kerf trace shows how far it is."],
  ["--brief", "In the terminal the model can ask you questions."],
  ["--chrome", "--mcp-config adds a server that drives a browser."],
  [
    "--cloud --desktop --environment --teleport --remote-control --remote-control-session-name-prefix",
    "Kerf runs on this machine alone. --resume goes on with a session.",
  ],
  ["-d --debug --debug-file --mcp-debug", "--trace FILE writes all that happens, and kerf doctor checks the set-up."],
  ["--disable-slash-commands", "A prompt that starts with a space is no command, and --deny Skill refuses skills."],
  ["--fallback-model", "Kerf retries the same model. After exit 1, go on with --continue --model."],
  ["--file", "@path in the prompt sends a file."],
  ["--forward-subagent-text", "kerf trace shows what subagents did."],
  ["--from-pr --allow-account-switch", "--resume takes a session's id or name."],
  ["--ide", "An editor that speaks ACP starts kerf acp."],
  ["--include-partial-messages", "stream-json prints each reply whole. The library's onText gets text as it arrives."],
  ["--max-thinking-tokens --thinking", "--effort says how hard the model thinks."],
  ["--no-session-persistence", "Kerf always keeps a log. With KERF_HOME set to a temporary folder, it is kept there."],
  [
    "--permission-prompt-tool",
    "With -p, whatever would ask is refused. A PermissionRequest hook, or the library's approve, can answer.",
  ],
  ["--plugin-url", "Unpack the plugin, and give --plugin-dir."],
  ["--prompt-suggestions", "Ctrl-R in the terminal searches your earlier prompts."],
  ["--restricted", "--tools 'Read,Glob,Grep,Edit,Write' leaves commands and the web out."],
  ["--system-prompt-snapshot", "A resumed session keeps its system prompt, unless a flag gives another."],
  ["--tmux", "Run kerf --worktree NAME in a tmux window."],
];

/** Undefined for what is none of its flags. */
export function explainUnsupportedFlag(flag: string): string | undefined {
  const nearest = NEAREST.find(([flags]) => flags.split(" ").includes(flag))?.[1];
  return nearest && `Kerf does not have Claude Code's ${flag}. ${nearest}`;
}

/** Rules are parted by commas or spaces, except inside their brackets. What is not closed stays whole, for the error. */
export function splitRules(list: string): string[] {
  const rules = [""];
  let depth = 0;
  for (const character of list) {
    if (character === "(") depth++;
    if (character === ")") depth = Math.max(0, depth - 1);
    if (depth === 0 && /[\s,]/.test(character)) rules.push("");
    else rules[rules.length - 1] += character;
  }
  return rules.filter(Boolean);
}

const TOOL = /^([A-Z]\w*|\w+_[\w*-]+|bash|glob|grep|job|task|skill|symbols|[\w*-]+\(.*)$/s;

const looksLikeRules = (word: string): boolean => splitRules(word).every((rule) => TOOL.test(rule));

/**
 * How many of the plain words after a flag's value are further values. Claude Code takes them all, and with them a
 * prompt that comes last. Here a prompt may follow any flag.
 */
export function furtherValues(kind: NonNullable<FlagSpec["list"]>, words: string[], hasPrompt: boolean): number {
  const isValue = {
    rules: (word: string) => hasPrompt || looksLikeRules(word),
    folders: (word: string) => /^\.{0,2}\//.test(word) && statOf(word)?.isDirectory() === true,
    configs: (word: string) =>
      /^\s*\{\s*"mcpServers"/.test(word) || (word.endsWith(".json") && statOf(word) !== undefined),
  }[kind];
  const other = words.findIndex((word) => !isValue(word));
  if (other < 0) return words.length;
  // A prompt with no quotes may well start with a path. A rule is never passed over, as it may be a deny.
  return kind === "rules" || (other === words.length - 1 && /\s/.test(words[other] ?? "")) ? other : 0;
}
