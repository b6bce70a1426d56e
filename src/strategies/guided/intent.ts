// What a prompt plainly asks for. Where it is not plain, as in most prompts that are not English, the model decides.
import { findProgram, TOOLCHAINS } from "../../toolchains/index.ts";
import { type Declared, TASKS } from "../../toolchains/toolchain.ts";

const QUESTION =
  /^\W*(please\s+)?(why|what|how|where|which|who|when|is|are|does|did|explain|describe|summari[sz]e|show|list|tell|review)\b/i;
const HANDS_OFF =
  /\b(do not|don't|without|never) (chang|edit|touch|modify|fix)\w* (anything|it|any files?|the code)\b/i;
const CHANGE =
  /\b(add|fix|change|rename|make|implement|remove|delete|replace|update|refactor|rewrite|correct|repair|convert|extend|support|handle|teach|write|create|generate|should|must)\b/i;
const FAILURE =
  /\b(fail\w*|fix\w*|broken?|bugs?|buggy|faults?|crash\w*|errors?|wrong|pass(es|ing)?|red|green|hangs?)\b/i;
const TEST_WORK =
  /(?<!\b(?:not|don't|never|without) )\b(add|write|create|update|rewrite|change|delete|remove|rename) (?:(?!so\b|until\b|to\b)[\w-]+ ){0,3}(tests?|specs?|snapshots?)\b/i;

const RENAME =
  /\brename (?:the )?(?:(?:function|method|class|type|struct|constant|variable|helper) )?(\w+)(?: (?:function|method|class))?(?: in \S+)? (?:to|as) (\w+)(?![\w/-]|\.\w)/i;
const LIMITS = /\b(only|just|except|but|not|never|unless|apart|leave (?!no\b)|keep)\b|n't\b/i;
const NEW_FUNCTION =
  /\b(?:add|write|implement) (?:(?:an?|the) )?(?:new )?(?:function (?:named|called) (\w+)|(?:function |\w+, )?(\w+)\()/i;
/** The path has to end its phrase: in "create a config.json parser" it is no new file. */
const NEW_FILE =
  /\b(?:create|write|generate|(?:add|make)(?= an? )) (?:an? |the )?(?:new )?(?:(?:\w+ )?(?:file|script|module)(?<named> named| called)?,? )?(?<path>[\w./-]*\w)(?: file)?(?: (?:in|under) (?<folder>[\w./-]+\/))?(?=$|[.,:](?:\s|$)| (?:that|which|with|for|containing|holding|saying)\b)/i;
const FILE_NAME =
  /(^|\/)(\.[\w.-]+|[A-Z][a-z]+file|README|LICEN[CS]E)$|\.(md|txt|json|toml|ya?ml|ini|cfg|csv|html|css|sql|sh|py|[cm]?[jt]sx?|go|rs|rb|php|java|kt|cs|swift|lua|[ch](pp)?)$/;
const LIBRARY = /^(node|next|vue|react|express)\.js$/i;

/** A prompt may name these as well, and they are no way to check anything. */
const NO_CHECK = /\b(deploy|publish|release|install|uninstall|push|migrate|clean|start|serve|dev|watch)\b(?![.\w/-])/;
const TESTING = /test|spec|check|lint/i;
const BARE_COMMAND = new RegExp(
  `\\b(${TOOLCHAINS.flatMap(({ spoken }) => spoken?.source ?? []).join("|")})(?![\\w-])`,
  "g",
);
const FORBIDS = /\b(not|don't|never|without)( \w+){0,2} $/i;

const isQuestion = (prompt: string): boolean =>
  HANDS_OFF.test(prompt) ||
  (QUESTION.test(prompt) && !/[.?,]\s+(?:and |then |please )*fix\b|\band fix\b/i.test(prompt));

export const asksForChange = (prompt: string): boolean => !isQuestion(prompt) && CHANGE.test(prompt);

/** A passing check does not show that such a prompt is done. */
export const asksForMoreThanAFix = (prompt: string): boolean =>
  /\b(add|rename|remove|delete|update|refactor|create|document|commit|also|then)\b/i.test(prompt);

export interface Rename {
  from: string;
  to: string;
  /** The prompt may spare some uses. */
  isLimited: boolean;
}

export function renameIn(prompt: string): Rename | undefined {
  const [, from, to] = RENAME.exec(prompt.replaceAll(/`|\(\)/g, "")) ?? [];
  return from && to && from !== to ? { from, to, isLimited: LIMITS.test(prompt) } : undefined;
}

/** The name of the function that the prompt wants added. */
export function newFunctionIn(prompt: string): string | undefined {
  const [, named, called] = NEW_FUNCTION.exec(prompt.replaceAll("`", "")) ?? [];
  return named ?? called;
}

/** The path of the file that the prompt wants made. */
export function newFileIn(prompt: string): string | undefined {
  const { named, path = "", folder } = NEW_FILE.exec(prompt.replaceAll("`", ""))?.groups ?? {};
  if (!path || !(named || FILE_NAME.test(path)) || LIBRARY.test(path)) return undefined;
  return folder ? `${folder.replace(/\/$/, "")}/${path}` : path;
}

export const asksForTestWork = (prompt: string): boolean => TEST_WORK.test(prompt);

/** Whether the turn's check is worth running before any work. One that stands for every turn mostly is not. */
export const mayBeAboutCheck = (prompt: string, { afterChanges }: { afterChanges?: boolean }): boolean =>
  !isQuestion(prompt) && !asksForTestWork(prompt) && (!afterChanges || FAILURE.test(prompt));

function isCommand(text: string): boolean {
  const program = text.split(" ").find((word) => !word.includes("=")) ?? "";
  return program.startsWith("./") || (program !== "." && findProgram(program) !== undefined);
}

function namedCommands(prompt: string): string[] {
  const quoted = [...prompt.matchAll(/`([^`\n]+)`/g)].filter(([, text = ""]) => isCommand(text));
  const named = quoted.length > 0 ? quoted : [...prompt.matchAll(BARE_COMMAND)];
  return named
    .filter(({ index }) => !FORBIDS.test(prompt.slice(0, index)))
    .map(([, command = ""]) => command)
    .filter((command) => !NO_CHECK.test(command));
}

/** The command that would show the failure which the prompt wants mended. `declared` are those of the manifests. */
export function failingCommand(prompt: string, declared: readonly Declared[]): string | undefined {
  if (isQuestion(prompt) || asksForTestWork(prompt)) return undefined;
  const named = namedCommands(prompt);
  const namedTest = named.find((command) => TESTING.test(command));
  if (!FAILURE.test(prompt)) return namedTest;
  const word = /\b(tests?|build|lint|typecheck)\b/i.exec(prompt)?.[1]?.toLowerCase();
  const task = TASKS.find((each) => each === word) ?? "test";
  return namedTest ?? named[0] ?? declared.map((commands) => commands[task]).find(Boolean);
}

/** The words that look like names in code: in backticks, called, or with an underscore or a capital inside. */
export function codeNamesIn(prompt: string): string[] {
  const pattern = /`([\w$]+)(?:\(\))?`|(?<![\w./-])([\w$]+(?=\()|\w+_\w+|[A-Za-z][a-z\d]+[A-Z]\w*)(?![\w/]|\.\w)/g;
  return [...new Set([...prompt.matchAll(pattern)].map(([, quoted, bare = ""]) => quoted ?? bare))];
}
