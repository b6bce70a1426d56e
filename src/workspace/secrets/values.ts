// Which values of variables and of settings files are secrets. A value is judged by its name and by its shape.
import { basename } from "node:path";
import type { Secret } from "../../core/secrets.ts";

/** Names are compared in snake case. The last word of these says that the value is a secret. */
const SECRET_NAME =
  /(secret|token|passw(or)?d|pass_?phrase|credentials?|authorization|mnemonic|seed_phrase|(^|_)(pw|pat|jwt)|(^|_|db|pg|ssh|sql|smtp|mail|admin|root)pass|(_|db|sql)pwd|(api|access|private|secret|encryption|signing|master|license|app)_?key)(_?\d+|_(prod|production|staging|dev|test|old|new))?$/;
/** These may name a secret or a setting, as `STRIPE_KEY` and `SORT_KEY` do. The value decides. */
const DOUBTFUL_NAME = /secret|token|passw|credential|webhook|(^|_)(keys?|auth|pass|salt|pepper|cookie|dsn|sig)(_|$)/;
const OPEN_NAME = /(^|_)(public|publishable)_|(^|_)(file|path|dir|sock|id|name|sha|commit|version|host|address|arn)$/;
/** The prefixes that issuers give their tokens so that they can be recognised. */
const ISSUED =
  /(?<![\w-])(?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-|xox[abeprs]-|[sr]k_live_|sk-|hf_|whsec_)[\w-]{16,}/g;
/** These also turn up by chance in base64, so they are sought only in settings. */
const CLOUD_KEY = /(?<![\w+/-])(?:AKIA|AIza)[\w-]{16,}/g;
const STAND_IN =
  /^<.*>$|^(.)\1*$|^your[-_ ].*\D$|change[-_]?(me|this|it)|placeholder|^(true|false|null|none)$|^\[secret:/i;
const FIXTURE = /^(test|dev|local|dummy|fake|example)[a-z_-]{0,20}(123\d{0,3})?$/;
const REFERENCE = /^\$[A-Z_]+$|^\$[{(]|\$\{\w+(\}|:?[-?])|^\{\{|\{\{[ .\w]+\}\}|^%\w+%$|^`/;
/** What a value falls back on, as in `${PASSWORD:-otter}`. */
const FALLBACK = /^\$\{\w+:?[-=](.+)\}$/;
const PATH = /^(~|\.\.?)\/|^(\/[a-z\d_.-]+)+\/?$|^\/(Users|home)\/|^[\w./-]+\.(json|pem|key|p12|txt)$/;
const URL_START = /^[a-z][\w+.:-]*:\/\//i;
const URL_USER = /:\/\/([^\s:/@"']{0,256})(?::([^\s/"']{1,512}))?@(?=([\w.-]{0,256}))/g;
/** The hosts of docs and tests. */
const MADE_UP_HOST = /^[^.]*$|^127\.|(^|\.)(example(\.\w+)?|test|invalid)$/;
const PEM_BODY = /BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----([^]{0,20000}?)-----END/g;
/** The lines of base64 under a key's heading. They may be numbered or marked, and the key's end may be cut off. */
const PEM_LINES =
  /BEGIN [A-Z ]{0,20}PRIVATE KEY-----((?:\r?\n.{40,400}){1,200})(?:\r?\n(.{8,60})\r?\n.{0,20}-----END)?/g;
/** Go's database drivers take `user:password@tcp(host)`. */
const DSN_USER = /^(?=[\w.-]+:.+@(?:tcp|unix)\()/;
const SHORTEST_SECRET = 4;

const ENV_FILE = /^\.env(rc)?([._~-].*)?$|\.env$|^\.(dev\.vars|flaskenv|secrets)$/;
const RC_FILE = /^(\.(npmrc|yarnrc(\.yml)?|pypirc|netrc|pgpass|git-credentials|mcp\.json)|settings\.local\.json)$/;
const SECRETS_FILE = /^secrets\.(toml|ya?ml|json)$|\.tfvars$/;
const KEY_FILE = /\.(pem|key|p8)$|^id_(rsa|ecdsa|ed25519)$/;
/** These name a secret after its host or not at all. */
const KEYED_BY_HOST = /\/(auth\.\w+|\.bundle\/config|\.curlrc|NuGet\.Config)$/;
const CODE_FILE = /\.([cm]?[jt]sx?|py|rb|go|md)$/;
export const TEMPLATE_FILE = /(^|[._-])(example|sample|template|tmpl|tpl|dist|defaults|schema)([._-]|$)/;

/** Every name in the tree is tested, so most are ruled out in one go. */
const ANY_KIND = new RegExp([KEY_FILE, ENV_FILE, SECRETS_FILE, RC_FILE].map(({ source }) => source).join("|"));

/** A `template`, such as `.env.example`, is published, and so holds no secret. */
export function kindOfFile(name: string): "env" | "rc" | "key" | "template" | undefined {
  if (!ANY_KIND.test(name)) return undefined;
  if (KEY_FILE.test(name)) return "key";
  if (ENV_FILE.test(name) && !CODE_FILE.test(name)) return TEMPLATE_FILE.test(name) ? "template" : "env";
  if (SECRETS_FILE.test(name)) return TEMPLATE_FILE.test(name) ? "template" : "rc";
  return "rc";
}

export const snakeCase = (name: string): string =>
  name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[.-]/g, "_")
    .toLowerCase();

export const isSecretName = (name: string): boolean => SECRET_NAME.test(snakeCase(name));

const isMixed = (text: string): boolean => /\d/.test(text) && /[a-z]/i.test(text);

/** It mixes letters and digits, and is no phrase, version, path or expression. */
export const isGenerated = (value: string): boolean =>
  isMixed(value) && !/[\s(){}]|\d\.\d|^[a-z]+\d*([_./:-]+[a-z]*\d*)+$|^[A-Z\d]+(_[A-Z\d]+)+$/.test(value);

/** It has a long run of letters and digits, as no word or host name does. */
export const looksRandom = (text: string): boolean => (text.match(/[a-z\d]{16,}/gi) ?? []).some(isMixed);

/** Whether ordinary text could hold it by chance. */
const isWordlike = (value: string): boolean =>
  value.length < 8 ||
  "01234567890".includes(value) ||
  /^([A-Z]?[a-z_. -]{1,11}|[A-Z_]{1,11})$/.test(value) ||
  FIXTURE.test(value);

/** Random, and neither a commit nor a name with a number in it. */
const looksIssued = (value: string): boolean =>
  looksRandom(value) && !/^[\da-f]{40}$/.test(value) && (value.length >= 28 || /\d[a-z]+\d/i.test(value));

/** What is left of a secret's value once paths, references and stand-ins are ruled out. */
export function judged(name: string, value: string, lead: string): Secret[] {
  const word = value.toLowerCase().replace(/\d{1,6}$/, "");
  const repeatsName = word !== "" && `${name.toLowerCase()} password secret`.includes(word);
  const fallback = FALLBACK.exec(value)?.[1];
  if (fallback) return judged(name, fallback, lead + value.slice(0, -fallback.length - 1));
  if (value.length < SHORTEST_SECRET || repeatsName || STAND_IN.test(value) || REFERENCE.test(value)) return [];
  if (PATH.test(value)) return [];
  return [isWordlike(value) ? { name, value, lead } : { name, value }];
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Most texts lack the `sign` that every match has, and a pattern takes long to compile. */
const matchAllWith = (sign: string, text: string, pattern: RegExp): RegExpExecArray[] =>
  text.includes(sign) ? [...text.matchAll(pattern)] : [];

/** The passwords in a text's URLs, and the tokens that stand in a user's place. */
export function secretsInUrls(text: string, name = "URL_PASSWORD", isReal?: typeof looksChosen): Secret[] {
  return matchAllWith("@", text, URL_USER).flatMap(([, user = "", password = "", host = ""]) => [
    ...(looksRandom(user) ? [{ name, value: user }] : []),
    // The same word twice, as in postgres:postgres, is a default.
    ...(password === user || password === "x-oauth-basic" ? [] : [...new Set([password, decoded(password)])]).flatMap(
      (value) => (isReal?.(decoded(value), host) === false ? [] : judged(name, value, `://${user}:`)),
    ),
  ]);
}

const splitSecretLines = (name: string, text: string): Secret[] =>
  text
    .split(/\\+[rn]|[\r\n]/)
    .map((line) => ({ name, value: line.trim() }))
    .filter(({ value }) => !isWordlike(value) && !value.startsWith("-----"));

const findPrivateKeys = (text: string, name = "PRIVATE_KEY"): Secret[] =>
  matchAllWith("PRIVATE KEY", text, PEM_BODY).flatMap(([, body = ""]) => splitSecretLines(name, body));

function findKeyLines(text: string): Secret[] {
  return matchAllWith("PRIVATE KEY", text, PEM_LINES).flatMap(([, body = "", last = ""]) => {
    const lines = body.trim().split("\n");
    const values = lines.map((line) => /(?<![a-z\d+/])\+?([a-z\d+/]{40,}=*)\r?$/i.exec(line)?.[1] ?? "");
    // Only the last line may be short.
    values.push(/(?<![a-z\d+/])\+?([a-z\d+/]{8,}=*)$/i.exec(last)?.[1] ?? "");
    return values.slice(0, [...values, ""].indexOf("")).map((value) => ({ name: "PRIVATE_KEY", value }));
  });
}

const findTokens = (text: string, pattern: RegExp, name = "TOKEN"): Secret[] =>
  (text.match(pattern) ?? []).filter(isMixed).map((value) => ({ name, value }));

/** No piece of a pattern or a format. On a made-up host it must also be long, and no word. */
function looksChosen(password: string, host: string): boolean {
  if (looksRandom(password)) return true;
  if (!/^(?![$%])[^[\]{}()<>\\|]{8,}$/.test(password)) return false;
  return !MADE_UP_HOST.test(host) || (isMixed(password) && (password.length >= 12 || /[A-Z]/.test(password)));
}

/** For any text at all. Source and docs are full of made-up passwords, and of code that handles keys. */
export const unmistakableSecrets = (text: string): Secret[] => [
  ...secretsInUrls(text, undefined, looksChosen),
  ...findTokens(text, ISSUED).filter(({ value }) => looksRandom(value)),
  ...findPrivateKeys(text).filter(({ value }) => /^[a-z\d+/]{16,}=*$/i.test(value) && /[\d+/=]/.test(value)),
  ...findKeyLines(text),
];

/** The secrets that a text gives away by their shape, whatever it is called. */
const secretsByShape = (text: string, name?: string): Secret[] => [
  ...secretsInUrls(text.replace(DSN_USER, "://"), name && `${name}_PASSWORD`),
  ...findPrivateKeys(text, name),
  ...findTokens(text, ISSUED, name),
  ...findTokens(text, CLOUD_KEY, name),
];

/** `isSuspect` holds in a file that is kept for secrets, where a random value is one under any name. */
function secretsByName(name: string, given: string, lead: string, isSuspect = false): Secret[] {
  const words = snakeCase(name);
  const isNamed = SECRET_NAME.test(words);
  const isDoubtful = DOUBTFUL_NAME.test(words);
  if (!isNamed && (!(isDoubtful || isSuspect) || OPEN_NAME.test(words))) return [];
  const value = given.trim().replace(/^(bearer|basic|token) +/i, "");
  if (value.includes("-----BEGIN")) return [];
  if (URL_START.test(value)) {
    const parts = value.replace(URL_START, "").split(/[/?&=#]/);
    return parts.slice(1).flatMap((part) => (looksRandom(part) ? { name, value: part } : []));
  }
  if (value.includes("\n"))
    return splitSecretLines(name, value.startsWith("{") ? "" : value).filter(
      (line) => isNamed || isGenerated(line.value),
    );
  if (/^[{[]\s*["{]/.test(value)) return [];
  const isVaried = isMixed(value) && /[a-z]/.test(value) && /[A-Z]/.test(value) && words.includes("pass");
  const isLong = !value.includes(" ") && value.length >= (isVaried ? 8 : isMixed(value) ? 12 : 24);
  return isNamed || (isDoubtful ? isLong : looksIssued(value)) ? judged(name, value, lead) : [];
}

/** How a name and its value are written: in a .env file, and in the many formats of other settings. */
const SYNTAX = {
  env: {
    name: /^(?:[# \t]*(?:(?:export|set|declare -x)[ \t]+|\$env:)?([\w.-]+)[ \t]*=|([\w.-]+):(?= ))[ \t]*/gm,
    value: /"((?:\\[^]|[^"\\])*)"|'([^']*)'|(?:`(?=\S*`))?(.*?)`?(?=[ \t]#|$)/my,
  },
  rc: {
    name: /(?<![\w.-])(?:(?:setenv|set(?: +-\w+)+) +(\w+) +|([\w.-]+)(?:["']?[ \t]*[=:][ \t]*|>)|(password)\s+)/g,
    value: /"((?:\\.|[^"\\\n])*)"|'([^'\n]*)'|((?:(?:bearer|basic) )?[^\s"'<]{0,1024}[^\s"'<;]|)/iy,
  },
};

export function secretsInAssignments(text: string, kind: keyof typeof SYNTAX, isSuspect = false): Secret[] {
  const syntax = SYNTAX[kind];
  const judge = kind === "env" ? secretsInValue : secretsByName;
  return [...text.matchAll(syntax.name)].flatMap(({ 0: start, 1: first, 2: second, 3: third, index }) => {
    const name = first ?? second ?? third ?? "";
    syntax.value.lastIndex = index + start.length;
    const [written = "", double, single, bare] = syntax.value.exec(text) ?? [];
    const lead = start.slice(start.indexOf(name)) + (bare === undefined ? written.charAt(0) : "");
    // A program prints the value without the escapes that the file has.
    const values = new Set([double ?? single ?? bare ?? "", double?.replace(/\\(["\\$])/g, "$1") ?? ""]);
    return [...values].flatMap((value) => judge(name, value, lead, isSuspect));
  });
}

function secretsInValue(name: string, value: string, lead: string, isSuspect = false): Secret[] {
  // A value may hold settings of its own: JSON, a query or a connection string.
  const inner =
    /[=:]/.test(value) && !/^\$\{[^}]*\}$/.test(value) ? secretsInAssignments(value.replace(/[;&]/g, "\n"), "rc") : [];
  const own = inner.length > 0 && !isSecretName(name) ? [] : secretsByName(name, value, lead, isSuspect);
  return [...own, ...secretsByShape(value, name), ...inner];
}

/** What stands between a variable and its value as a shell, JSON, YAML, Node and Python print it. */
const PRINTED = ["=", '="', "='", '":"', '": "', ": ", ': "', ": '", "': '"];

export const asPrinted = (secret: Secret): Secret[] =>
  secret.lead?.startsWith(secret.name)
    ? [secret, ...PRINTED.map((between) => ({ ...secret, lead: secret.name + between }))]
    : [secret];

export const secretsInVariable = (name: string, value: string): Secret[] =>
  secretsInValue(name, value, `${name}=`).flatMap(asPrinted);

/** A password that is also the name of the user or the database is a default, and that name is all over the project. */
function secretsInEnvFile(text: string): Secret[] {
  const names = text.matchAll(/^(?:export )?\w*(?:USER|NAME|DB|DATABASE)=["']?([\w.-]+)["']?$/gm);
  const known = new Set([...names].map(([, value]) => value));
  return secretsInAssignments(text, "env", true)
    .filter(({ value }) => looksRandom(value) || !known.has(value))
    .flatMap(asPrinted);
}

export function secretsInFile(path: string, saved: string): Secret[] {
  const text = saved.replace(/\r\n?/g, "\n");
  const name = basename(path);
  if (name === ".pgpass")
    return [...text.matchAll(/^(?!#)((?:(?:\\.|[^:\\\n])*:){4})(.+)/gm)].flatMap(([, lead = "", value = ""]) =>
      [value, value.replace(/\\(.)/g, "$1")].flatMap((each) => judged("PGPASSWORD", each, lead)),
    );
  const kind = kindOfFile(name);
  if (kind === "key")
    return /^\S+$/.test(text.trim()) && looksRandom(text) ? [{ name, value: text.trim() }] : secretsByShape(text);
  const assigned = kind === "env" ? secretsInEnvFile(text) : secretsInAssignments(text, "rc", KEYED_BY_HOST.test(path));
  return [...assigned, ...secretsByShape(text)];
}
