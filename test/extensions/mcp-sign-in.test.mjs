import fs from "node:fs";
import { expect, test } from "vitest";
import { hashOf } from "../../src/workspace/files.ts";
import { bash, call } from "../support/server.mjs";
import { hasSandbox, workspace } from "../support/workspace.mjs";
import { BROWSER, protectedServer } from "./oauth-server.mjs";

const ALLOWED = ["--allow", "mcp__calc"];
const double = call("mcp__calc__double", { n: 21 });

async function setUp() {
  const server = await protectedServer();
  const w = workspace();
  w.settings({ mcpServers: { calc: { url: server.url } } });
  const login = () => w.kerf(["mcp", "login", "calc"], [], { env: { BROWSER } });
  return { server, w, login, file: `${w.kerfHome}/mcp/${hashOf(server.url)}.json` };
}

test("only the user starts a sign-in; it then holds, is renewed, stays out of the log, and can be ended", async () => {
  const { server, w, login, file } = await setUp();
  expect((await w.run([])).stderr).toContain("kerf mcp login");
  expect(server.registered).toBe(0);

  expect(await login()).toMatchObject({ code: 0, stdout: expect.stringContaining("signed in to calc") });
  expect({ mode: fs.statSync(file).mode & 0o777, stray: server.strayStatus }).toEqual({ mode: 0o600, stray: 400 });
  server.valid.clear();
  const run = await w.run([double, call("mcp__calc__peek")], { flags: ALLOWED });
  expect(run.results).toEqual(["42", expect.stringContaining("You sent")]);
  expect(server.issued).toBe(2);
  expect(JSON.stringify(run.log)).not.toContain("token-number");

  await w.kerf(["mcp", "logout", "calc"]);
  expect(fs.existsSync(file)).toBe(false);
});

test.skipIf(!hasSandbox())("the sandbox can't read the tokens", async () => {
  const { w, login, file } = await setUp();
  await login();
  const { results } = await w.run([bash(`cat ${file}`)]);
  expect(results[0]).toMatch(/No such file|denied/);
});

test("a call that needs a wider scope gets it at the next sign-in", async () => {
  const { server, w, login } = await setUp();
  await login();
  server.needsScope = "write";
  expect((await w.run([double], { flags: ALLOWED })).results[0]).toContain("Only the user can sign in");
  await login();
  expect((await w.run([double], { flags: ALLOWED })).results).toEqual(["42"]);
});

test("a refused sign-in says why, and keeps the one before", async () => {
  const { server, w, login } = await setUp();
  await login();
  server.refuses = true;
  expect(await login()).toMatchObject({ code: 1, stderr: expect.stringContaining("access_denied") });
  expect((await w.run([double], { flags: ALLOWED })).results).toEqual(["42"]);
});

test("credentials of format 1 still hold, and damaged ones count as none", async () => {
  const { server, w, file } = await setUp();
  server.valid.add("access-token-of-the-fixture");
  fs.cpSync(new URL("../fixtures/mcp-credentials-format-1.json", import.meta.url), file);
  expect((await w.run([double], { flags: ALLOWED })).results).toEqual(["42"]);
  fs.writeFileSync(file, "{");
  expect(await w.run([])).toMatchObject({ code: 0, stderr: expect.stringContaining("kerf mcp login") });
});

test("two sessions that find the token expired renew it once", async () => {
  const { server, w, login } = await setUp();
  await login();
  server.valid.clear();
  server.renewalMs = 500;
  const runs = await Promise.all([1, 2].map(() => w.run([double], { flags: ALLOWED })));
  expect({ results: runs.flatMap(({ results }) => results), renewals: server.renewals }).toEqual({
    results: ["42", "42"],
    renewals: 1,
  });
});
