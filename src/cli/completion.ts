// `kerf completion SHELL`: scripts written from the tables of commands and flags.
import { UsageError } from "../base/errors.ts";
import type { Invocation } from "./arguments.ts";
import { type CommandName, COMMANDS, type FlagSpec, FLAGS } from "./flags.ts";
import { print } from "./output.ts";

type NamedFlag = FlagSpec & { name: string };
/** What can follow a flag or a command: one of some words, or something that the shell looks up. */
type Offer = readonly string[] | "files" | "folders" | "sessions" | "nothing";

const ALL_FLAGS: NamedFlag[] = Object.entries<FlagSpec>(FLAGS).map(([name, flag]) => ({ name, ...flag }));
const NAMED = Object.entries<{ operand?: string; about: string }>(COMMANDS).map(([name, command]) => ({
  name: name as CommandName,
  ...command,
}));
const LIST_SESSIONS = "kerf sessions 2>/dev/null | grep -oE '^[[:alnum:]_-]+'; echo latest";

const listFlags = (command: CommandName): NamedFlag[] =>
  ALL_FLAGS.filter(({ commands, rare }) => !rare && (commands?.includes(command) ?? true));
const spellings = ({ name, short }: NamedFlag): string[] => [`--${name}`, ...(short ? [`-${short}`] : [])];
const quoted = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

function makeOffer(placeholder = "", choices?: readonly string[]): Offer {
  const offers: Record<string, Offer> = {
    DIR: "folders",
    FILE: "files",
    SUITE: "files",
    "[PATH...]": "files",
    "[-- PATH...]": "files",
    SESSION: "sessions",
    "[SESSION]": "sessions",
    SHELL: Object.keys(WRITERS),
  };
  return choices ?? offers[placeholder] ?? "nothing";
}

/** For bash and zsh: sets `command` from the words before the cursor, passing over the values of flags. */
function findCommand(words: string): string {
  const valued = ALL_FLAGS.filter(({ value }) => value).flatMap(spellings);
  return `  local word command= skip=
  for word in ${words}; do
    if [[ $word == '=' ]]; then skip=1; continue; fi
    if [[ $skip && $word != -* ]]; then skip=; continue; fi
    skip=
    case $word in
      ${valued.join("|")}) skip=1 ;;
      -p|--print|--) command=run; break ;;
      -*) ;;
      ${NAMED.map(({ name }) => name).join("|")}) command=$word; break ;;
      *) command=run; break ;;
    esac
  done`;
}

function bash(): string {
  const action = (offer: Offer): string =>
    typeof offer === "object"
      ? `offer=(-W ${quoted(offer.join(" "))})`
      : {
          files: "offer=(-f)",
          folders: "offer=(-d)",
          sessions: `offer=(-W "$(${LIST_SESSIONS})")`,
          nothing: "return",
        }[offer];
  const flagCase = (pattern: string, command: CommandName): string =>
    `      ${pattern}) ${action(listFlags(command).flatMap(spellings))} ;;`;
  const valueCases = ALL_FLAGS.filter(({ value }) => value).map(
    ({ name, value, choices }) => `      --${name}:*) ${action(makeOffer(value, choices))} ;;`,
  );
  return `_kerf() {
  local current=$2 previous=$3 offer line
${findCommand('"${COMP_WORDS[@]:1:COMP_CWORD-1}"')}
  [[ $previous == = ]] && previous=\${COMP_WORDS[COMP_CWORD-2]}
  COMPREPLY=()
  if [[ $current == -* ]]; then
    case $command in
${NAMED.map(({ name }) => flagCase(name, name)).join("\n")}
${flagCase("*", "run")}
    esac
  else
    case $previous:$command in
${valueCases.join("\n")}
${NAMED.map(({ name, operand }) => `      *:${name}) ${action(makeOffer(operand))} ;;`).join("\n")}
      *:run) return ;;
      *) ${action(NAMED.map(({ name }) => name))} ;;
    esac
  fi
  [[ \${offer[0]} == -W ]] || compopt -o filenames 2>/dev/null
  while IFS= read -r line; do COMPREPLY+=("$line"); done < <(compgen "\${offer[@]}" -- "$current")
}
complete -F _kerf kerf`;
}

function zsh(): string {
  const action = (offer: Offer): string =>
    typeof offer === "object"
      ? `(${offer.join(" ")})`
      : { files: "_files", folders: "_files -/", sessions: "_kerf_sessions", nothing: " " }[offer];
  const specs = (command: CommandName): string[] =>
    listFlags(command).flatMap((flag) => {
      const { value, choices, repeats, about } = flag;
      const described = `[${about.replace(/[\\[\]]/g, "\\$&")}]`;
      const argument = value ? `${value.startsWith("[") ? ":" : ""}:${value}:${action(makeOffer(value, choices))}` : "";
      return spellings(flag).map((word) => `${repeats ? "*" : ""}${word}${value ? "=" : ""}${described}${argument}`);
    });
  const branch = (pattern: string, command: CommandName, operands: string[]): string =>
    `    ${pattern}) _arguments -S ${[...specs(command), ...operands].map(quoted).join(" \\\n      ")} ;;`;
  const branches = NAMED.map(({ name, operand }) =>
    branch(name, name, ["1:command:", ...(operand ? [`*:${operand}:${action(makeOffer(operand))}`] : [])]),
  );
  return `#compdef kerf
_kerf_sessions() { compadd -- $(${LIST_SESSIONS}) }
_kerf_commands() {
  local -a known=(${NAMED.map(({ name, about }) => quoted(`${name}:${about}`)).join("\n    ")})
  _describe command known
}
_kerf() {
${findCommand('"${(@)words[2,CURRENT-1]}"')}
  case $command in
${branches.join("\n")}
${branch("run", "run", ["*:prompt: "])}
${branch("*", "run", ["1:command:_kerf_commands"])}
  esac
}
if [[ $funcstack[1] == _kerf ]]; then _kerf "$@"; else compdef _kerf kerf; fi`;
}

function fish(): string {
  const action = (offer: Offer): string =>
    typeof offer === "object"
      ? ` -a ${quoted(offer.join(" "))}`
      : {
          files: " -F",
          folders: " -a '(__fish_complete_directories)'",
          sessions: " -a '(__kerf_sessions)'",
          nothing: "",
        }[offer];
  const using = (commands: readonly string[]): string => ` -n ${quoted(`__kerf_using ${commands.join(" ")}`)}`;
  const commandLines = NAMED.flatMap(({ name, operand, about }) => [
    `${using(["none"])} -a ${name} -d ${quoted(about)}`,
    ...(makeOffer(operand) === "nothing" ? [] : [`${using([name])}${action(makeOffer(operand))}`]),
  ]);
  const flagLines = ALL_FLAGS.filter(({ rare }) => !rare).map(({ name, short, value, choices, commands, about }) => {
    const when = commands ? using(commands.includes("run") ? ["none", ...commands] : commands) : "";
    const offer = makeOffer(value, choices);
    const argument = value ? ` ${offer === "files" ? "-r" : "-x"}${action(offer)}` : "";
    return `${when} -l ${name}${short ? ` -s ${short}` : ""}${argument} -d ${quoted(about)}`;
  });
  const valued = ALL_FLAGS.filter(({ value }) => value).flatMap(spellings);
  return `function __kerf_sessions
    ${LIST_SESSIONS}
end
function __kerf_using
    set -l found none
    set -l previous
    for word in (commandline -opc)[2..-1]
        if contains -- $word ${NAMED.map(({ name }) => name).join(" ")}; and not contains -- "$previous" ${valued.join(" ")}
            set found $word
            break
        else if contains -- $word -p --print --; or not begin; string match -q -- '-*' $word; or contains -- "$previous" ${valued.join(" ")}; end
            set found run
            break
        end
        set previous $word
    end
    contains -- $found $argv
end
${[" -f", ...commandLines, ...flagLines].map((line) => `complete -c kerf${line}`).join("\n")}`;
}

const WRITERS: Record<string, () => string> = { bash, zsh, fish };

export function completion({ operands: [shell = ""] }: Invocation): number {
  const write = Object.hasOwn(WRITERS, shell) ? WRITERS[shell] : undefined;
  if (!write) throw new UsageError(`Name the shell: kerf completion ${Object.keys(WRITERS).join(" | ")}.`);
  print(write());
  return 0;
}
