import { describe, expect, test } from "vitest";
import { REFUSALS } from "./support/refusals.mjs";
import { call, refusing } from "./support/server.mjs";
import { expectEachExtendsTheLast, hasSandbox, MODELS, workspace } from "./support/workspace.mjs";

test.runIf(hasSandbox())("a sound set-up passes, with its files named and its keys not shown", async () => {
  const w = workspace({ "AGENTS.md": "Be brief." });
  w.settings({ permissions: { deny: ["Read(.env)"] } });
  const { code, stdout, requests } = await w.kerf(["doctor"]);
  expect({ code, requests }).toEqual({ code: 0, requests: [] });
  expect(stdout).toMatch(
    /ANTHROPIC_API_KEY[^]*claude-sonnet-4-6[^]*answers[^]*ok +sandbox[^]*ripgrep[^]*settings.json[^]*AGENTS.md[^]*1 deny rule/,
  );
  expect(stdout).not.toMatch(/dummy|PROBLEM/);
});

test("every problem is reported with its fix, whatever the others are", async () => {
  const w = workspace({ ".kerf/settings.json": "{\n oops", "../home/.kerf/keys.json": "{}" });
  const { code, stdout } = await w.kerf(["doctor"], [], { env: { PATH: "/nowhere", ANTHROPIC_API_KEY: "" } });
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /chmod 600[^]*Set ANTHROPIC_API_KEY[^]*apt install bubblewrap[^]*ok +search[^]*settings.json:2/,
  );
});

describe("--live", () => {
  const repeatsTheCode = ({ results }) => ({ text: results[0], cachedTokens: 3000 });
  const SOUND = ["ready", call("look_up", { name: "door" }), repeatsTheCode];
  const rowsOf = (stdout) =>
    Object.fromEntries([...stdout.matchAll(/^(\S+) +(\S+(?: \S+)?) {2}/gm)].map(([, level, topic]) => [topic, level]));

  test.runIf(hasSandbox()).each(Object.keys(MODELS))(
    "passes a sound model on the %s wire, and the sandbox",
    async (wire) => {
      const w = workspace();
      const { code, stdout, requests } = await w.kerf(["doctor", "--live"], SOUND, { wire });
      const topics = [
        "reply",
        "call",
        "second step",
        "cache",
        "large write",
        "mktemp",
        "here-document",
        "job",
        "interrupt",
      ];
      expect(rowsOf(stdout)).toMatchObject(Object.fromEntries(topics.map((topic) => [topic, "ok"])));
      expect({
        code,
        calls: requests.length,
        files: w.sh("ls -A . ~/.kerf/sessions/*/*.jsonl 2>/dev/null || true"),
      }).toEqual({
        code: 0,
        calls: 3,
        files: ".:\n",
      });
      expectEachExtendsTheLast(requests.slice(1));
    },
  );

  test("keeps to the cost that it states before its first call", async () => {
    const wordy = () => ({ text: "So", stop: "max_tokens", outputTokens: 1e6 });
    const { stdout, requests } = await workspace().kerf(["doctor", "--live"], wordy);
    const [, most, spent] = /for \$([\d.]+) at most[^]*spent +\d+ calls, \$([\d.]+)/.exec(stdout);
    expect(Number(spent)).toBeLessThanOrEqual(Number(most));
    expect(requests.length).toBeLessThanOrEqual(10);
  });

  test("names a refusal that it got past, a model that makes no call, and a cache that never hit", async () => {
    const script = refusing(REFUSALS["Azure: max_tokens"], ["ready", "I would look it up."]);
    const { code, stdout } = await workspace().kerf(["doctor", "--live"], script, { wire: "chat" });
    expect({ code, ...rowsOf(stdout) }).toMatchObject({
      code: 1,
      retry: "WARNING",
      reply: "ok",
      call: "PROBLEM",
      cache: "WARNING",
    });
  });

  test("shows no key, even one that the service repeats or that is in its address", async () => {
    const echo = { status: 404, error: { message: "No model for dummy-anthropic-key" } };
    const env = ({ url }) => ({ ANTHROPIC_BASE_URL: url.replace("//", "//me:hunter2@") });
    const { code, stdout } = await workspace().kerf(["doctor", "--live"], [echo], { env });
    expect({ code, reply: rowsOf(stdout).reply }).toEqual({ code: 1, reply: "PROBLEM" });
    expect(stdout).not.toMatch(/dummy|hunter2/);
  });

  test("shows no key of the env setting", async () => {
    const w = workspace();
    w.settings({ env: { ANTHROPIC_API_KEY: "secret-of-the-gateway" } });
    const echo = { status: 404, error: { message: "No model for secret-of-the-gateway" } };
    const { stdout } = await w.kerf(["doctor", "--live"], [echo]);
    expect(stdout).toContain("No model for [secret:ANTHROPIC_API_KEY]");
  });
});
