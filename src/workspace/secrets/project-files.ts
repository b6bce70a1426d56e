// Secrets in a project's own files: its settings and its source. Most of what looks like one there is not, so each
// kind of file has its own evidence, and tests, examples and translations are left alone.
import { basename } from "node:path";
import type { Secret } from "../../core/secrets.ts";
import {
  asPrinted,
  isGenerated,
  isSecretName,
  judged,
  secretsInAssignments,
  secretsInUrls,
  snakeCase,
  TEMPLATE_FILE,
} from "./values.ts";

const CONFIG_FILE = /\.(ya?ml|json|toml|ini|cfg|cnf|conf|config|properties|xml)$/;
const SOURCE_FILE =
  /\.([cm]?[jt]sx?|py|rb|go|rs|php|java|kts?|gradle|cs|swift|dart|exs?|lua|pl|[rR]|c|cpp|h|tf|(ba|z)?sh|ps1)$/;
const MADE_UP_FOLDER =
  /(^|\/)(tests?|testing|__\w+__|specs?|e2e|cypress|fixtures|testdata|mocks?|seeds?|examples?|docs?(_src)?|locales?|i18n|l10n|langs?|translations?)\//i;
const TEST_FILE = /^(test_|conftest\.)|[._-](tests?|spec|stories|mocks?|fixtures?)\.|[a-z]Tests?\./;

/** Under these names even a plain word is a secret. Under `secret` or `token`, a word usually names something else. */
const PASSWORD_NAME = /passw(or)?d$|pass_?phrase$|(^|_|db)(pass|pwd)$|(jwt|client|session|cookie|app)_secret$/;
/** A switch, an action or an error that is about a password, or another kind of pass. */
const ABOUT_PASSWORD =
  /(^|_)(show|hide|toggle|reset|forgot|change|update|require|remember|wrong|bad|invalid|err)_p[a-z]+$|(cgi|status|result|render)_pass$/;
/** As in `base64url` and `oauth2Client`. */
const NUMBERED_WORD = /^[a-z]{3,}\d{1,3}[A-Z]?[a-z]{3,}$/;
/** A field's type, a rule, a label, or the name of a variable or of another setting. */
const NO_PASSWORD =
  /^(string|text|str|varchar|hidden|hashed|required|optional|nullable|(dis|en)abled|root|admin|\d+)$|pass|pwd|secret|^[!&*#%@$<|>/]|[(){}[\]|]|^[A-Z]+(_[A-Z\d]+)+$/i;
/** A name and its value, which is all that is left of the line or the element. */
const SETTING =
  /(?<![\w.-])(([\w.-]+)(?:["']?[ \t]*[=:][ \t]*|>)["']?)([^\s"'<]{4,128}?)(?=["']|<\/|;?[ \t]*(?:[ \t]#.*)?$)/gm;
const PHRASE = /[=:>][ \t]*["']?\p{L}+ \p{L}|[=:>][ \t]*["']?[^\0-\x7f]/gu;
/** A name, perhaps with a type, that is given a quoted text, also as what a variable falls back on. */
const LITERAL =
  /(?<![\w.-])(([\w-]+)(?:["']?\]?[ \t]*(?:=>|:=|[=:])|[ \t]*:[ \t]*&?\w+[ \t]*=)[ \t]*|([A-Z][A-Z\d_]+)(?:["'],|["']?[\])]?[ \t]*(?:\|\||\?\?|or))[ \t]*)(["'`])([^\s"'`\\]{4,256})\4/g;
const MEMBER = /\.(?=[\w-]+(?:[ \t]*(?:=|\|\||\?\?)))/g;
export const MAY_NAME_SECRET = /secret|token|pass|pwd|key|credential/i;
const LONGEST_LINE = 1000;
/** Both fixtures and docs say so in the value. */
const MADE_UP_VALUE = /test|dummy|fake|example|sample|mock|xxx|123456|abcdef/i;

/** What kind of file a path from the project's top is, if it may hold a secret. */
export function kindOfProjectFile(path: string): "config" | "source" | undefined {
  const name = basename(path);
  const kind = CONFIG_FILE.test(name) ? "config" : SOURCE_FILE.test(name) ? "source" : undefined;
  return kind && !TEMPLATE_FILE.test(name) && !TEST_FILE.test(name) && !MADE_UP_FOLDER.test(path) ? kind : undefined;
}

/** It is masked only beside its name. A word that the file also has elsewhere, as a user's name, is a default. */
function judgeWord(name: string, value: string, lead: string, text: string): Secret[] {
  const words = snakeCase(name);
  if (!PASSWORD_NAME.test(words) || ABOUT_PASSWORD.test(words) || NO_PASSWORD.test(value)) return [];
  const isUsedElsewhere = text
    .split("\n")
    .some((line) => line.includes(value) && !MAY_NAME_SECRET.test(line) && !line.includes(`:${value}@`));
  if (isUsedElsewhere || MADE_UP_VALUE.test(value)) return [];
  return judged(name, value, lead).flatMap((secret) => asPrinted({ ...secret, lead: secret.lead ?? lead }));
}

export function secretsInConfig(text: string): Secret[] {
  const generated = secretsInAssignments(text, "rc").filter(({ value, lead }) => !lead && isGenerated(value));
  const inUrls = secretsInUrls(text, undefined, (password) => /^[^[\]{}()<>\\|$%]{6,}$/.test(password));
  // Translations are mostly phrases, and their word for "password" is none.
  const isProse = (text.match(PHRASE)?.length ?? 0) > text.split("\n").length / 4;
  const words = [...(isProse ? [] : text.matchAll(SETTING))].flatMap(([, lead = "", name = "", value = ""]) =>
    generated.some((secret) => secret.value === value) ? [] : judgeWord(name, value, lead, text),
  );
  return [...generated, ...words, ...inUrls];
}

export function secretsInSource(source: string): Secret[] {
  const text = source
    .split("\n")
    .filter((line) => line.length < LONGEST_LINE && MAY_NAME_SECRET.test(line))
    .join("\n")
    .replace(MEMBER, " ");
  return [...text.matchAll(LITERAL)].flatMap(([, start = "", own, variable, quote = "", value = ""]) => {
    const name = own ?? variable ?? "";
    if (!isSecretName(name) || MADE_UP_VALUE.test(value)) return [];
    if (NUMBERED_WORD.test(value) && !PASSWORD_NAME.test(snakeCase(name))) return [];
    if (value.length >= 8 && isGenerated(value) && !/^\$|[<>[\]]|:\/\//.test(value))
      return judged(name, value, start + quote);
    // In `password: "required"`, a word is more often a rule or a label.
    const isAssigned = start.includes("=") || name === name.toUpperCase();
    return isAssigned ? judgeWord(name, value, start + quote, source) : [];
  });
}
