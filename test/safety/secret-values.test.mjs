import { expect, test } from "vitest";
import { Secrets } from "../../src/core/secrets.ts";
import { kindOfProjectFile, secretsInConfig, secretsInSource } from "../../src/workspace/secrets/project-files.ts";
import { secretsInFile, secretsInVariable, unmistakableSecrets } from "../../src/workspace/secrets/values.ts";

const RANDOM = "Zq7x2Lm9Vt4Rk8Wn3Bp6";
const maskedVariable = (name, value) => new Secrets(secretsInVariable(name, value)).mask(`${name}=${value}`);
const maskedFile = (name, text) => new Secrets(secretsInFile(`/p/${name}`, text)).mask(text);

test.each([
  { name: "CI_JOB_TOKEN", value: "tall-green-river-7", shown: "[secret:CI_JOB_TOKEN]" },
  { name: "AWS_SECRET_ACCESS_KEY", value: `/${RANDOM}+/aB`, shown: "[secret:AWS_SECRET_ACCESS_KEY]" },
  { name: "PGPASSWORD", value: "otter", shown: "[secret:PGPASSWORD]" },
  { name: "MYSQL_PWD", value: "pa$$w0rd!x", shown: "[secret:MYSQL_PWD]" },
  { name: "SECRET_KEY_BASE", value: RANDOM, shown: "[secret:SECRET_KEY_BASE]" },
  { name: "npm_config__authToken", value: RANDOM, shown: "[secret:npm_config__authToken]" },
  { name: "SSHPASS", value: "w1ld-0tter", shown: "[secret:SSHPASS]" },
  { name: "DB_PASSWORD_READER", value: "Summer24!", shown: "[secret:DB_PASSWORD_READER]" },
  { name: "SECRET_KEY", value: "k$(7x!q{{2-m@9v^t4)r", shown: "[secret:SECRET_KEY]" },
  { name: "DB", value: "app:w1ld-0tter@tcp(db:3306)/app", shown: "app:[secret:DB_PASSWORD]@tcp(db:3306)/app" },
  { name: "DEPLOY", value: `ghp_${RANDOM}`, shown: "[secret:DEPLOY]" },
  { name: "DB", value: "postgres://app:p%40ss-w0rd@db/app", shown: "postgres://app:[secret:DB_PASSWORD]@db/app" },
  { name: "CACHE", value: "redis://:otter@cache:6379", shown: "redis://:[secret:CACHE_PASSWORD]@cache:6379" },
  {
    name: "ALERT_WEBHOOK",
    value: `https://h.example/T1/${RANDOM}`,
    shown: "https://h.example/T1/[secret:ALERT_WEBHOOK]",
  },
  { name: "SQL", value: "Server=db;Password=w1ld-0tter;Pool=4", shown: "Server=db;Password=[secret:Password];Pool=4" },
  {
    name: "APP",
    value: '{"client_secret":"w1ld-0tter","port":80}',
    shown: '{"client_secret":"[secret:client_secret]","port":80}',
  },
])("$name is masked", ({ name, value, shown }) => {
  expect(maskedVariable(name, value)).toBe(`${name}=${shown}`);
});

test.each([
  "PORT=3000",
  "USE_AUTH=true",
  "DB_PASSWORD=password",
  "POSTGRES_PASSWORD=postgres",
  "JWT_SECRET=changeme",
  "API_KEY=your-api-key-here",
  "API_TOKEN=${OTHER_TOKEN}",
  "TLS_KEY_FILE=/etc/ssl/Server2024Certificate.key",
  "GOOGLE_APPLICATION_CREDENTIALS=/srv/keys/service-account.json",
  "SSH_AUTH_SOCK=/tmp/ssh-Xk29dLq81ZpA7c3M/agent.41",
  "PWD=/srv/app2",
  "MAX_TOKENS=4096",
  "API_TOKEN=$(pass show api)",
  "API_TOKEN=${API_TOKEN:?set it first}",
  "PASSWORD_HASHER=argon2id",
  "BYPASS=everything",
  "TOKENIZER_MODEL=bert-base-uncased",
  "SORT_KEY=created_at",
  "HANDLER=CheckoutHandlerV2Async",
  "RELEASE=3f2a9c1d8e7b6a5f4e3d2c1b0a9988773f2a9c1d",
  "GIT_COMMIT=3f2a9c1d8e7b6a5f4e3d2c1b0a998877",
  "STRIPE_PUBLISHABLE_KEY=pk_test_Zq7x2Lm9Vt4Rk8Wn3Bp6",
  "DATABASE_URL=postgres://postgres:postgres@localhost:5432/app",
  "AUTH_URL=https://login.example.com/oauth2/authorize",
])("%s is left alone", (line) => {
  const [, name, value] = /^(\w+)=(.*)/.exec(line);
  expect(secretsInVariable(name, value)).toEqual([]);
  expect(secretsInFile("/p/.env", `${line}\n`)).toEqual([]);
});

test.each([
  { name: ".env", text: 'export A_TOKEN="§" # mine\r\nPORT=1\r\n' },
  { name: ".env.local", text: "# OLD_SECRET=§\n" },
  { name: ".env", text: "A_TOKEN=`§`\n" },
  { name: ".env", text: "A_TOKEN: §\n" },
  { name: ".env", text: "export\tA_TOKEN=${A_TOKEN:-§}\n" },
  { name: "prod.tfvars", text: 'region = "eu-west-1"\ndb_password = "§"\n' },
  { name: "secrets.toml", text: '[db]\npassword = "§"\n' },
  { name: "prod.env", text: "ANYTHING = § # a comment\n" },
  { name: ".env", text: 'SIGNER="-----BEGIN PRIVATE KEY-----\n§\n-----END PRIVATE KEY-----"\n' },
  { name: ".env", text: 'SIGNER="-----BEGIN PRIVATE KEY-----\\n§\\n-----END PRIVATE KEY-----\\n"\n' },
  { name: ".npmrc", text: "//packages.example:4873/:_authToken=§\n" },
  { name: ".npmrc", text: "_auth=§\n" },
  { name: ".pypirc", text: "[pypi]\nusername = __token__\npassword = §\n" },
  { name: "auth.json", text: '{"http":{"git.example":"§"}}' },
  { name: ".netrc", text: "machine h.example login me password §\n" },
  { name: ".pgpass", text: "db.example:5432:*:me:§\n" },
  { name: ".zshrc", text: "alias ship='DEPLOY_TOKEN=§ make ship'\nexport PATH=$PATH:/opt/bin\n" },
  { name: "config.fish", text: "set -gx DEPLOY_TOKEN §\n" },
  { name: "settings.xml", text: "<server><username>me</username><password>§</password></server>" },
  { name: "config", text: '[remote "origin"]\n\turl = https://§@git.example/a.git\n' },
  { name: "config", text: "[http]\n\textraheader = AUTHORIZATION: basic §\n" },
])("only the secret is masked in $name: $text", ({ name, text }) => {
  expect(maskedFile(name, text.replace("§", RANDOM)).replace(/\[secret:[^\]]+\]/, "§")).toBe(text);
});

test("a password that is a plain word is masked only beside its name", () => {
  const secrets = new Secrets(secretsInFile("/p/.env", "DB_PASSWORD=otter\n"));
  expect(secrets.mask("DB_PASSWORD=otter, an otter, DB_PASSWORD=otters")).toBe(
    "DB_PASSWORD=[secret:DB_PASSWORD], an otter, DB_PASSWORD=otters",
  );
});

test("a plain word is also masked as programs print it, and bare where the command names it", () => {
  const secrets = new Secrets(secretsInFile("/p/.env", 'DB_PASSWORD="otter"\n'));
  expect(secrets.mask("DB_PASSWORD=otter DB_PASSWORD: otter")).not.toContain("otter");
  expect(secrets.maskNamed("otter otters\n", "echo $DB_PASSWORD")).toBe("[secret:DB_PASSWORD] otters\n");
  expect(secrets.maskNamed("otter\n", "cat animals")).toBe("otter\n");
});

test("a password that is the project's own name is a default", () => {
  expect(secretsInFile("/p/.env", "DB_USER=acme-storefront\nDB_PASSWORD=acme-storefront\n")).toEqual([]);
});

test("in any text, a URL's password is a secret unless it is short or a pattern", () => {
  const passwords = ["Summer-2024-x", "pass1234", "[a-z0-9]{8,64}", "${encode(password2)}"];
  const found = unmistakableSecrets(passwords.map((each) => `db://app:${each}@db/app`).join("\n"));
  expect(found).toEqual([{ name: "URL_PASSWORD", value: "Summer-2024-x" }]);
});

test.each([
  { url: "postgres://app:§@db/app", password: "Tr0ub4dr", isMasked: true },
  { url: "redis://:§@cache.internal:6379", password: "sunshine", isMasked: true },
  { url: "https://me:§@www.example.com", password: "sunshine", isMasked: false },
  { url: "mysql://root:§@db.internal", password: "$db_password", isMasked: false },
])("in any text, $password in $url is masked: $isMasked", ({ url, password, isMasked }) => {
  const text = url.replace("§", password);
  const shown = url.replace("§", isMasked ? "[secret:URL_PASSWORD]" : password);
  expect(new Secrets(unmistakableSecrets(text)).mask(text)).toBe(shown);
});

test("in a config file, words, versions and references are no secrets", () => {
  const text = `"password": "Mot de passe (8 signes)", "jsonwebtoken": "^10.12.0-beta.1", "token": "auth.token_v2"
    secret: app-tls-2024
    api_key: \${{ secrets.KEY2 }}
    POSTGRES_PASSWORD: postgres
    url: postgres://postgres:postgres@db/app
    smtp_password: Kx7mQp2vLw9z`;
  expect(secretsInConfig(text)).toEqual([{ name: "smtp_password", value: "Kx7mQp2vLw9z" }]);
});

test.each([
  "production:\n  username: shop\n  password: § # mine\n",
  '{"db": {"user": "shop", "password": "§"}}',
  "spring.datasource.password=§\n",
  "    environment:\n      - MYSQL_ROOT_PASSWORD=§\n",
  "<db><password>§</password></db>",
  "jwt_secret = '§'\n",
])("a plain word is masked beside its name in %j", (text) => {
  for (const word of ["sunshine", "correct-horse-battery", "hunter2"]) {
    const secrets = new Secrets(secretsInConfig(text.replace("§", word)));
    const shown = secrets.mask(`${text.replace("§", word)} ${word}`);
    expect(shown.replace(/\[secret:[^\]]+\]/, "§")).toBe(`${text} ${word}`);
  }
});

test.each([
  'title: Bitte anmelden\npassword: Kennwort\nforgot: "Kennwort vergessen?"\n',
  "user: storefront\npassword: storefront\n",
  "password: required\nport: 80\n",
  "password: !vault |\n  3a4f\n",
  "password: DB_LOGIN_KEY\n",
  "password: Enter it here\na: 1\nb: 2\nc: 3\n",
])("no word is a secret in %j", (text) => {
  expect(secretsInConfig(text)).toEqual([]);
});

test.each([
  { text: 'API_KEY = "§"', value: RANDOM },
  { text: "const stripe = { secretKey: '§' };", value: RANDOM },
  { text: 'const API_TOKEN: &str = "§";', value: RANDOM },
  { text: "app.secret_key = '§'", value: "k!7x-m@9v^t4+r" },
  { text: "app.config['JWT_SECRET'] = '§'", value: RANDOM },
  { text: 'const secret = process.env.JWT_SECRET || "§";', value: RANDOM },
  { text: 'key = os.environ.get("API_KEY", "§")', value: RANDOM },
  { text: 'connect(user="shop", password="§")', value: "sunshine" },
  { text: "    'PASSWORD': '§',", value: "sunshine" },
  { text: 'dbPassword := "§"', value: "Tr0ub4dor&3" },
])("in source, the value of $text is masked", ({ text, value }) => {
  const source = text.replace("§", value);
  expect(new Secrets(secretsInSource(source)).mask(source).replace(/\[secret:[^\]]+\]/, "§")).toBe(text);
});

test.each([
  'const rules = { password: "strong" };',
  'TOKEN = "identifier"',
  'const icons = { token: "erc20Token" };',
  'const showPassword = "visible";',
  'var ErrBadPassword = "unauthorized"',
  'export const CHANGE_PASSWORD = "user/update";',
  'PASSWORD = "user_password"',
  'API_KEY = "test-key-Zq7x2Lm9"',
  "const token = `${prefix}2abcd`;",
  'CACHE_KEY = "Zq7x2Lm9Vt4Rk8Wn3Bp6"',
  'if (token === "h264Decoder") stop();',
  'headers.get("API_KEY", "X-Api-Key")',
])("in source, %s is left alone", (text) => {
  expect(secretsInSource(text)).toEqual([]);
});

test("tests, examples and translations hold no secrets", () => {
  const paths = [
    "app/db.py",
    "config/db.yml",
    "tests/db.py",
    "app/db.spec.ts",
    "DbTest.java",
    "db.example.yml",
    "web/locales/de.json",
  ];
  expect(paths.filter(kindOfProjectFile)).toEqual(["app/db.py", "config/db.yml"]);
});

test("a key of several lines is masked, and a value as a shell's trace quotes it", () => {
  expect(maskedFile(".env", 'SIGN_KEYS="line1AbC9xx\nline2DeF8yy"')).not.toContain("line");
  expect(new Secrets(secretsInVariable("DB_PASS", "it's-Pw9qq")).mask("'it'\\''s-Pw9qq'")).toBe("'[secret:DB_PASS.2]'");
});

test("a token that is learned from a stream leaves no half of itself", () => {
  const secrets = Object.assign(new Secrets(), { recognise: unmistakableSecrets });
  const stream = secrets.stream();
  const shown = [`a ghp_${RANDOM}`, `${RANDOM} b\n`].map(stream.add).join("") + stream.end();
  expect(secrets.mask(shown)).toBe("a [secret:TOKEN] b\n");
});

test("each value and each spelling has a placeholder of its own, and masking twice changes nothing", () => {
  const secrets = new Secrets(['a"b/c-1234', "secret:A.2"].map((value) => ({ name: "A", value })));
  const masked = secrets.mask('a"b/c-1234 a\\"b/c-1234 a%22b%2Fc-1234 secret:A.2');
  expect(masked).toBe("[secret:A] [secret:A.2] [secret:A.3] [secret:A.4]");
  expect(secrets.mask(masked)).toBe(masked);
  expect(secrets.valueFor("[secret:A.3]")).toBe("a%22b%2Fc-1234");
});

test("a text is masked alike wherever it is split", () => {
  const secrets = new Secrets([{ name: "A", value: RANDOM }]);
  const text = `Zq7 ${RANDOM}${RANDOM}\nZq7x`;
  for (let size = 1; size <= text.length; size++) {
    const stream = secrets.stream();
    const pieces = text.match(new RegExp(`[^]{1,${size}}`, "g")).map(stream.add);
    expect(pieces.join("") + stream.end()).toBe("Zq7 [secret:A][secret:A]\nZq7x");
  }
});

test("what a cut leaves of a value is masked on both sides of it", () => {
  const secrets = new Secrets([{ name: "A", value: RANDOM }]);
  expect(secrets.maskAtCuts(`a ${RANDOM.slice(0, 12)}\n[… 9 characters cut …]\n${RANDOM.slice(5)} b`)).toBe(
    "a [secret:A]\n[… 9 characters cut …]\n[secret:A] b",
  );
});

test("a value as long as a key store is masked whole", () => {
  const value = Array.from({ length: 20_000 }, (_, at) => at.toString(36)).join("");
  expect(maskedFile(".env", `STORE_SECRET=${value}\n`)).toMatch(/^STORE_SECRET=(\[secret:[\w.]+\])+\n$/);
});

test("a word that a password starts with is no cut password", () => {
  const secrets = new Secrets([{ name: "A", value: "postgres-on-friday-7" }]);
  expect(secrets.maskAtCuts("postgres\n[Exit code 0.]")).toBe("postgres\n[Exit code 0.]");
});

test("in any text a private key is a secret, and code that handles one is not", () => {
  const between = (body) => `"-----BEGIN EC PRIVATE KEY-----\n${body}\n-----END EC PRIVATE KEY-----"`;
  expect(unmistakableSecrets(between(RANDOM))).toEqual([{ name: "PRIVATE_KEY", value: RANDOM }]);
  expect(unmistakableSecrets(between(`${RANDOM}${RANDOM}\nZm9vYmFyMTIz`))).toContainEqual({
    name: "PRIVATE_KEY",
    value: "Zm9vYmFyMTIz",
  });
  expect(unmistakableSecrets(between('" +\n  wrapLines(toBase64(key)) +\n  anotherLongIdentifier\n"'))).toEqual([]);
});
