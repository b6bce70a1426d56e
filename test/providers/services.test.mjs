// What hosted services and people's own servers are documented to do.
import { once } from "node:events";
import http from "node:http";
import { connect, createServer } from "node:net";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Session } from "../../src/agent/session.ts";
import { readEnvironment } from "../../src/config/environment.ts";
import { readBody, send } from "../../src/net/http.ts";
import { findProxy } from "../../src/net/proxy.ts";
import { findListing } from "../../src/providers/catalog.ts";
import { classify } from "../../src/providers/failures.ts";
import { ThinkTagReader } from "../../src/providers/think-tags.ts";
import { call, read, write } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

test.each([
  { how: "a refusal", refusal: { text: "No.", stop: "refusal" } },
  { how: "a policy's stop", refusal: { status: 400, error: { code: "bio_policy", message: "Stopped." } } },
])("after $how the turn is left out, the model knows what it changed, and the log replays", async ({ refusal }) => {
  const w = workspace({ "AGENTS.md": "HOUSE-RULES" });
  await w.kerf(["-p", "EARLIER"], ["Fine."]);
  const refused = await w.kerf(["-p", "-c", "FORBIDDEN"], [write("half.txt", "FORBIDDEN"), refusal]);
  expect({ code: refused.code, calls: refused.requests.length }).toEqual({ code: 3, calls: 2 });
  const { raw } = (await w.kerf(["-p", "-c", "LATER"], ["Fine."])).requests[0];
  expect(raw.match(/HOUSE-RULES|EARLIER|FORBIDDEN|half\.txt|LATER/g)).toEqual([
    "HOUSE-RULES",
    "EARLIER",
    "half.txt",
    "LATER",
  ]);
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test("instructions that went with a refused first turn are sent again", async () => {
  const w = workspace({ "AGENTS.md": "HOUSE-RULES" });
  await w.kerf(["-p", "FORBIDDEN"], [{ text: "No.", stop: "refusal" }]);
  const { raw } = (await w.kerf(["-p", "-c", "LATER"], ["Fine."])).requests[0];
  expect(raw.match(/HOUSE-RULES|FORBIDDEN|LATER/g)).toEqual(["HOUSE-RULES", "LATER"]);
});

const quota = (quotaId) => ({
  message: "You exceeded your current quota. Please retry in 20s.",
  status: "RESOURCE_EXHAUSTED",
  details: [{ violations: [{ quotaId }] }, { retryDelay: "20s" }],
});

test.each([
  {
    thrown: { status: 429, error: quota("GenerateRequestsPerDayPerProjectPerModel") },
    failure: "fatal",
    says: "for the day",
  },
  {
    thrown: { status: 429, error: quota("GenerateRequestsPerMinutePerProjectPerModel") },
    failure: "transient",
    says: "20s",
  },
  {
    thrown: { status: 403, error: { code: "cyber_policy", message: "Stopped." } },
    failure: "refused",
    says: "(cyber_policy)",
  },
  {
    thrown: { error: { code: "content_policy_violation", message: "Stopped." } },
    failure: "refused",
    says: "its policy",
  },
  {
    thrown: { status: 400, error: { code: "invalid_prompt", message: "Invalid prompt: your prompt was flagged." } },
    failure: "refused",
    says: "flagged",
  },
  {
    thrown: { status: 400, error: { code: "data_inspection_failed", message: "Not this text." } },
    failure: "refused",
    says: "Not this text",
  },
  { thrown: new Error("unable to get local issuer certificate"), failure: "fatal", says: "NODE_EXTRA_CA_CERTS" },
])("a failure that says $says is $failure", ({ thrown, failure, says }) => {
  const sent = { endpoint: { baseUrl: "https://example.com" }, exchange: {}, request: { messages: [] } };
  expect(classify(thrown, sent)).toMatchObject({ failure, message: expect.stringContaining(says) });
});

test.each([
  { content: "\n<think>a < b</think>\n\nUse <think> here", thinking: "a < b", text: "Use <think> here" },
  { content: "<think>cut off </thi", thinking: "cut off </thi", text: "" },
  { content: " <table> <think>x</think>", thinking: "", text: " <table> <think>x</think>" },
  { content: "<th", thinking: "", text: "<th" },
])("$content is read the same wherever its pieces end", ({ content, ...wanted }) => {
  const holds = (cuts) => {
    const reader = new ThinkTagReader();
    const starts = [0, ...cuts.toSorted((a, b) => a - b)];
    const deltas = [...starts.flatMap((start, at) => reader.add(content.slice(start, starts[at + 1]))), reader.end()];
    const all = (kind) => deltas.flatMap(({ type, text }) => (type === kind ? text : [])).join("");
    expect({ thinking: all("thinking"), text: all("text") }).toEqual(wanted);
  };
  fc.assert(fc.property(fc.array(fc.nat(content.length)), holds), { seed: 1 });
});

test("a thought in tags is no part of the answer, and goes back in its tags", async () => {
  const script = [{ ...read("a"), text: "<think>Look.</think>" }, "<think>Seen.</think> It is A."];
  const { result, requests } = await workspace({ a: "A" }).run(script, { wire: "chat" });
  expect(result.result).toBe("It is A.");
  expect(requests[1].body.messages.find(({ role }) => role === "assistant").content).toBe("<think>Look.</think>\n\n");
  expect(requests[1].headers["user-agent"]).toMatch(/^kerf\/\d/);
});

test.each([
  { flags: ["--effort", "low"], cap: 4000 },
  { flags: [], cap: 32_000 },
  { flags: ["--effort", "max"], cap: 64_000 },
])("with $flags, a research subagent may write $cap tokens", async ({ flags, cap }) => {
  const { requests } = await workspace().run([call("task", { prompt: "Look." })], {
    flags: ["--model", "sonnet", ...flags],
  });
  expect(requests[1].body.max_tokens).toBe(cap);
});

test("a price changes on its date", () => {
  onTestFinished(() => vi.useRealTimers());
  const priceAt = (time) => (vi.setSystemTime(time), findListing("gemini", "gemini-3.7-flash").price.output);
  expect(["2026-12-31T23:59Z", "2027-01-01T00:01Z"].map(priceAt)).toEqual([3.75, 7.5]);
});

test("an open session takes the new price at its next turn, and still replays", async () => {
  onTestFinished(() => vi.useRealTimers());
  vi.useFakeTimers({ toFake: ["Date"], shouldAdvanceTime: true, now: new Date("2026-12-31T23:50Z") });
  const w = workspace();
  const { env } = await w.serve([], { wire: "chat" });
  const options = { root: w.root, model: "compat/gemini-3.7-flash" };
  const session = await Session.open(readEnvironment(env), options, { warn() {} });
  const priceOfTurn = async () => {
    await session.run({ text: "Go." }, new AbortController().signal);
    return session.state.terms.model.price.output;
  };
  const before = await priceOfTurn();
  vi.setSystemTime("2027-01-01T00:01Z");
  const after = await priceOfTurn();
  await session.close();
  expect({ before, after }).toEqual({ before: 3.75, after: 7.5 });
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test.each([
  { noProxy: ".corp.test", url: "https://api.corp.test", direct: true },
  { noProxy: "corp.test", url: "https://notcorp.test", direct: false },
  { noProxy: "a.test, B.test:443", url: "https://b.test", direct: true },
  { noProxy: "b.test:8080", url: "http://b.test", direct: false },
  { noProxy: "::1", url: "http://[::1]:9", direct: true },
  { noProxy: "*", url: "http://b.test", direct: true },
])("with NO_PROXY=$noProxy, $url is reached directly: $direct", ({ noProxy, url, direct }) => {
  expect(findProxy(new URL(url), { httpProxy: "socks5://p", noProxy })).toBe(direct ? undefined : "socks5://p");
});

test("a local model's prompt goes to no proxy", async () => {
  const w = workspace();
  const proxy = await w.serve([]);
  const { requests } = await w.run([], { wire: "chat", env: { HTTP_PROXY: proxy.url } });
  expect({ model: requests.length, proxy: proxy.requests.length }).toEqual({ model: 1, proxy: 0 });
});

test("ALL_PROXY may name a SOCKS proxy, which resolves the names", async () => {
  const names = [];
  const proxy = createServer(async (client) => {
    await once(
      client.on("error", () => {}),
      "data",
    );
    client.write(Buffer.of(5, 0));
    const [request] = await once(client, "data");
    names.push(request.toString("latin1", 5, request.length - 2));
    const far = connect(request.readUInt16BE(request.length - 2), "127.0.0.1").on("error", () => {});
    client.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
    client.pipe(far).pipe(client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const env = ({ url }) => ({
    ALL_PROXY: `socks5h://127.0.0.1:${proxy.address().port}`,
    ANTHROPIC_BASE_URL: url.replace("127.0.0.1", "model.test"),
  });
  const { code } = await workspace().run([], { env });
  expect({ code, names }).toEqual({ code: 0, names: ["model.test"] });
});

test.each([": keepalive\n\n", 'event: ping\ndata: {"type": "ping"}\n\n'])(
  "a stream that holds nothing but %j is given up",
  async (heartbeat) => {
    const server = http.createServer((_request, response) => {
      const timer = setInterval(() => response.write(heartbeat), 10);
      response.on("close", () => clearInterval(timer));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close().closeAllConnections());
    const url = new URL(`http://127.0.0.1:${server.address().port}`);
    await expect(send(url, {}, { proxy: {}, timeoutMs: 100 }).then(readBody)).rejects.toThrow("sent nothing");
  },
);
