import { type CommandName, COMMANDS, type FlagSpec, FLAGS } from "./flags.ts";

const EXAMPLES = `Examples:
  kerf -p "make the failing test pass" --check "npm test"
  git diff | kerf -p "review this change" --permission-mode read-only
  kerf ask "where are retries handled?" --root ~/code/app
  kerf --model local/auto -p "explain this project"
  kerf trace --html run.html

SESSION is an id, the start of one, a --name, "latest" or a log's path.
Claude Code's spellings work too: --allowedTools, --permission-mode acceptEdits, --verbose.
Exit codes: 0 complete, 1 failed, 2 wrong call, 3 incomplete, 130 or 143 interrupted.`;

const COLUMN = 26;

const row = (left: string, right: string): string => `  ${left.padEnd(COLUMN)} ${right}`;

function flagRows([name, { short, value, choices, about }]: [string, FlagSpec]): string[] {
  const usage = `${short ? `-${short}, ` : ""}--${name}${value ? ` ${value}` : ""}`;
  const rows = usage.length > COLUMN ? [`  ${usage}`, row("", about)] : [row(usage, about)];
  return choices ? [...rows, row("", choices.join(", "))] : rows;
}

export function help(command: CommandName): string {
  const usage = (name: keyof typeof COMMANDS): string => {
    const { operand, about }: { operand?: string; about: string } = COMMANDS[name];
    return row(`kerf ${name} ${operand ?? ""}`, about);
  };
  const flags = Object.entries<FlagSpec>(FLAGS).filter(([, { commands }]) => commands?.includes(command) ?? true);
  const flagLines = ["", "Flags:", ...flags.flatMap(flagRows)];
  if (command !== "run") return ["Usage:", usage(command), ...flagLines].join("\n");
  return [
    "Kerf, a coding agent that you can hold to account.",
    "",
    "Usage:",
    row("kerf [PROMPT]", "Open the interactive terminal"),
    row("kerf -p PROMPT", "Do one task; piped input joins the prompt"),
    ...(Object.keys(COMMANDS) as (keyof typeof COMMANDS)[]).map(usage),
    ...flagLines,
    "",
    "kerf COMMAND --help shows a command's own flags.",
    "",
    EXAMPLES,
  ].join("\n");
}
