import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { bash, call, edit, read, write } from "../support/server.mjs";
import { hasSandbox, workspace } from "../support/workspace.mjs";

const FULL = ["--permission-mode", "danger-full-access"];
const secret = (number) => `Unseen${number}q7x2Lm9Vt4Rk8Wn3Bp6`;
const ENV = `PORT=3000\nDB_PASSWORD=${secret(1)}\n`;
const MASKED = "PORT=3000\nDB_PASSWORD=[secret:DB_PASSWORD]\n";
const patch = (...lines) => call("apply_patch", { input: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });

/** Not even a piece of one is in a request, a log or saved output. */
function expectUnseen(w, run) {
  const stored = w.sh(
    `find ${run.result.log_path.replace(".jsonl", "")}* -type f -exec cat {} + | grep -aoE '.{0,20}(Unseen|Wn3Bp6)' || true`,
  );
  expect(stored).toBe("");
  expect(run.requests.map(({ raw }) => raw).join()).not.toMatch(/Unseen|Wn3Bp6/);
}

test("programs get their secrets, and nothing shows them, wherever they are kept and however they are cut", async () => {
  const w = workspace({
    ".env": `\ufeff${ENV.replaceAll("\n", "\r\n")}`,
    "apps/api/.env.local": Buffer.from(`\ufeffAPI_KEY=${secret(2)}\r\n`, "utf16le"),
    "../home/.npmrc": `//packages.example/:_authToken=${secret(3)}\n`,
    "long.txt": `${"a".repeat(1990)}${secret(1)}\n${"b".repeat(285)}${secret(2)}\n`,
  });
  w.sh(`git init -q && git remote add origin https://me:${secret(4)}@git.example/a.git`);
  const script = [
    bash('echo "${#CI_TOKEN} $CI_TOKEN"; cat ~/.npmrc; git remote get-url origin'),
    read("long.txt"),
    call("grep", { pattern: "b+" }),
    read("apps/api/.env.local"),
    bash('printf %s "${CI_TOKEN:0:9}"; sleep 0.1; echo "${CI_TOKEN:9}"; for n in $(seq 4000); do echo $CI_TOKEN; done'),
    bash("mkdir new; echo NEW_TOKEN=$(echo $CI_TOKEN | tr 5 6) > new/.env; seq 9000; cat new/.env; seq 9000"),
    bash("mv .env old.txt; echo PORT=1 > .env; cat old.txt new/.env"),
  ];
  const run = await w.run(script, { flags: FULL, env: { CI_TOKEN: secret(5) } });
  expect(run.results[0]).toBe(
    "26 [secret:CI_TOKEN]\n//packages.example/:_authToken=[secret:_authToken]\nhttps://me:[secret:URL_PASSWORD]@git.example/a.git\n[Exit code 0.]",
  );
  expect(run.results[3]).toBe("1|API_KEY=[secret:API_KEY]");
  expect(run.results[6]).toContain(`${MASKED}NEW_TOKEN=[secret:NEW_TOKEN]`);
  expectUnseen(w, run);
  expect(await w.kerf(["replay"])).toMatchObject({ code: 0 });
});

test("an edit, a rewrite and a patch keep the values, also after a resume", async () => {
  const pem = `KEY="-----BEGIN PRIVATE KEY-----\n${secret(2)}\n${secret(3)}\n-----END PRIVATE KEY-----"\n`;
  const w = workspace({ ".env": (ENV + pem).replaceAll("\n", "\r\n") });
  const first = await w.run([
    read(".env"),
    edit(".env", "DB_PASSWORD", "DATABASE_PASSWORD"),
    edit(".env", "secret", "token", { replace_all: true }),
    patch("*** Update File: .env", "@@", "-PORT=3000", "+PORT=4000", " DATABASE_PASSWORD=[secret:DB_PASSWORD]"),
  ]);
  expect(first.results[2]).toContain("old_string is not in .env");
  const edited = `PORT=4000\nDATABASE_PASSWORD=${secret(1)}\n${pem}`;
  expect(w.text(".env")).toBe(edited.replaceAll("\n", "\r\n"));
  expectUnseen(w, first);

  const shown = edited
    .replace(secret(1), "[secret:DATABASE_PASSWORD]")
    .replace(secret(2), "[secret:KEY]")
    .replace(secret(3), "[secret:KEY.2]");
  const second = await w.run([write(".env", MASKED), write(".env", `${shown}DEBUG=true\n`)], { flags: ["-c"] });
  expect(second.results.at(-2)).toContain("[secret:DB_PASSWORD] stands for no secret that .env holds");
  expect(w.text(".env")).toBe(`${edited}DEBUG=true\n`.replaceAll("\n", "\r\n"));
  expectUnseen(w, second);
});

test("a patch that moves a .env keeps its values", async () => {
  const w = workspace({ ".env": ENV });
  const moving = patch("*** Update File: .env", "*** Move to: .env.local", "@@", "-PORT=3000", "+PORT=4000");
  const run = await w.run([read(".env"), moving]);
  expect(w.text(".env.local")).toBe(ENV.replace("3000", "4000"));
  expectUnseen(w, run);
});

test("a command can't write a placeholder over a value after a resume, though its variable has been renamed", async () => {
  const w = workspace({ ".env": ENV });
  await w.run([bash("cat .env; sed -i s/DB_PASSWORD/PG_PASSWORD/ .env")], { flags: FULL });
  const run = await w.run([bash(`cat > .env <<'END'\n${MASKED}END`)], { flags: ["-c", ...FULL] });
  expect(run.results.at(-1)).toContain("Not run: [secret:DB_PASSWORD]");
  expect(w.text(".env")).toContain(secret(1));
});

test("a placeholder whose variable is gone after a resume does not take the value's place", async () => {
  const w = workspace({ "deploy.txt": `as ${secret(1)}\n` });
  await w.run([read("deploy.txt")], { env: { CI_TOKEN: secret(1) } });
  const run = await w.run([write("deploy.txt", "as [secret:CI_TOKEN]\nmore\n")], { flags: ["-c"] });
  expect(run.results.at(-1)).toContain("nothing was written");
  expect(w.text("deploy.txt")).toBe(`as ${secret(1)}\n`);
});

test("a placeholder carries no value to another file or to a command", async () => {
  const w = workspace({ ".env": ENV, "app.js": "const a = 1;\n" });
  const run = await w.run(
    [
      write("copy.txt", MASKED),
      read("app.js"),
      edit("app.js", "1", '"[secret:DB_PASSWORD]"'),
      bash(`cat > .env <<'END'\n${MASKED}END`),
      write("notes.md", "It shows as [secret:NAME].\n"),
    ],
    { flags: FULL },
  );
  expect(run.results[0]).toContain("stands for no secret that copy.txt holds");
  expect(run.results[3]).toContain("Not run: [secret:DB_PASSWORD] stands for a secret");
  expect({
    copied: w.exists("copy.txt"),
    app: w.text("app.js"),
    env: w.text(".env"),
    notes: w.text("notes.md"),
  }).toEqual({
    copied: false,
    app: "const a = 1;\n",
    env: ENV,
    notes: "It shows as [secret:NAME].\n",
  });
});

test("ordinary source is read and written as it is", async () => {
  const source =
    'login("postgres", "password", "local-dev-pass-1", "https://user:pass1234@example.com", 3000, true);\n';
  const settings = "PORT=3000\nDEBUG=true\nPOSTGRES_PASSWORD=postgres\nADMIN_PASSWORD=local-dev-pass-1\n";
  const w = workspace({ ".env": settings, ".env.example": settings, "a.js": source });
  const run = await w.run([bash("cat .env a.js"), write("b.js", source)], { flags: FULL });
  expect(run.results[0]).toBe(`${settings}${source}[Exit code 0.]`);
  expect(w.text("b.js")).toBe(source);
});

test("the model can go on using a value that it made up, and instructions that hold a secret are sent once", async () => {
  const w = workspace({ ".env": ENV, "AGENTS.md": `Sign in with ${secret(1)}.\n` });
  const made = "QUEUE_PASSWORD=made-by-the-model-7\n";
  await w.run([write(".env.local", made), write("compose.txt", made)]);
  const run = await w.run([bash("echo made-by-the-model-7 > used")], { flags: ["-c", ...FULL] });
  expect({ written: w.text("compose.txt"), used: w.text("used") }).toEqual({
    written: made,
    used: "made-by-the-model-7\n",
  });
  expect(run.log.filter(({ kind }) => kind === "instructions")).toHaveLength(1);
  expectUnseen(w, run);
});

test("what a tracked .env held before is masked in git's output, and a review can quote a placeholder", async () => {
  const w = workspace({ ".env": ENV });
  w.commit();
  w.write(".env", `PORT=3000\nDB_PASSWORD=${secret(2)}\n`);
  for (const command of ["git diff", "git show HEAD:.env"]) {
    const run = await w.run([bash(command)], { flags: FULL });
    expect(run.results[0]).toContain("DB_PASSWORD=[secret:DB_PASSWORD.2]");
    expectUnseen(w, run);
  }
  const citations = [{ path: ".env", quote: "DB_PASSWORD=[secret:DB_PASSWORD]" }];
  const review = await w.kerf(
    ["review", "--output-format", "json"],
    [call("finish", { answer: "It is tracked.", citations })],
  );
  const result = JSON.parse(review.stdout);
  expect(result.reason).toBe("completed");
  expectUnseen(w, { ...review, result });
});

test("a remote's password is masked in a linked worktree", async () => {
  const w = workspace({ "a.txt": "a\n" });
  w.commit();
  w.sh("git remote add origin https://me:Unseen-pass-7@git.example/a.git && git worktree add -q ../linked");
  const run = await w.run([bash("git remote get-url origin")], { cwd: `${w.top}/linked`, flags: FULL });
  expect(run.results[0]).toContain("https://me:[secret:URL_PASSWORD]@git.example");
});

test.runIf(hasSandbox())("private files are hidden, and what builds need is not", async () => {
  const names = [".zsh_history", ".mozilla/firefox/a/logins.json", ".gemini/oauth_creds.json", "moved/gh/hosts.yml"];
  const w = workspace({
    ...Object.fromEntries(names.map((name) => [`../home/${name}`, "Unseen"])),
    "../home/.npmrc": "fund=false\n",
    muttrc: "set sort=date\n",
  });
  symlinkSync("/dev/null", `${w.home}/.bash_history`);
  symlinkSync(w.path("muttrc"), `${w.home}/.muttrc`);
  const run = await w.run(
    [bash(`cd; cat ${names.join(" ")} 2>/dev/null; cat .npmrc .muttrc`), read("~/.zsh_history"), read("~/.npmrc")],
    { env: { XDG_CONFIG_HOME: `${w.home}/moved` }, flags: ["--allow", "Read(~/**)"] },
  );
  expect(run.results[0]).toBe("fund=false\nset sort=date\n[Exit code 0.]");
  expect(run.results[2]).toBe("1|fund=false");
  expectUnseen(w, run);
});
