import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { read } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

async function listen(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

test.each([
  [
    "a bad key",
    { status: 401, error: { message: "bad key dummy-anthropic-key" } },
    /Check the key in ANTHROPIC_API_KEY/,
  ],
  ["an unknown model", { status: 404 }, /Check the model's name/],
  ["a wait of days", { status: 429, headers: { "retry-after": "864000" } }, /wait of 14400 minutes/],
  ["an exhausted quota", { status: 429, error: { type: "insufficient_quota", message: "Top up" } }, /Top up/],
  [
    "a spend limit",
    { status: 429, error: { message: "Limit", details: { error_code: "enforced_spend_limit_reached" } } },
    /Limit/,
  ],
])("%s fails at once, with its cause and no cost", async (_name, refusal, message) => {
  const { code, result, requests, stderr } = await workspace().run(() => refusal);
  expect({
    code,
    requests: requests.length,
    reason: result.reason,
    is_error: result.is_error,
    total_cost_usd: result.total_cost_usd,
  }).toEqual({ code: 1, requests: 1, reason: "error", is_error: true, total_cost_usd: 0 });
  expect(result.result).toMatch(message);
  expect(stderr).not.toMatch(/dummy-|\n\s+at /);
});

test("Retry-After is obeyed, and retries come to an end", async () => {
  const waited = await workspace().run([{ status: 429, headers: { "retry-after": "1" } }]);
  expect({ code: waited.code, retry_in_ms: waited.log.find(({ event }) => event === "failure").retry_in_ms }).toEqual({
    code: 0,
    retry_in_ms: 1000,
  });
  const endless = await workspace().run(() => ({ status: 503, headers: { "retry-after-ms": "1" } }));
  expect({ code: endless.code, requests: endless.requests.length }).toEqual({ code: 1, requests: 7 });
});

test("thinking that the service refuses is dropped, and the request is tried once more", async () => {
  const refusal = { status: 400, error: { message: "Invalid `signature` in `thinking` block" } };
  const run = await workspace({ a: "" }).run([{ thinking: "Secret.", ...read("a") }, refusal]);
  expect({ code: run.code, requests: run.requests.map(({ raw }) => raw.includes("Secret.")) }).toEqual({
    code: 0,
    requests: [false, true, false],
  });
  expect((await workspace().run(() => refusal)).requests).toHaveLength(2);
});

test("the proxy variables are honoured, and a dead proxy is named without its password", async () => {
  const carried = [];
  const proxy = await listen((incoming, response) => {
    carried.push(incoming.url);
    incoming.pipe(
      forward(incoming.url, { method: incoming.method, headers: incoming.headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      ),
    );
  });
  const w = workspace();
  expect({ code: (await w.run([], { env: { HTTP_PROXY: proxy.url } })).code, carried: carried.length }).toEqual({
    code: 0,
    carried: 1,
  });
  expect({
    code: (await w.run([], { env: { http_proxy: proxy.url, NO_PROXY: "127.0.0.1" } })).code,
    carried: carried.length,
  }).toEqual({ code: 0, carried: 1 });
  proxy.server.close().closeAllConnections();
  const dead = await w.run([], { env: { HTTP_PROXY: proxy.url.replace("//", "//me:hunter2@") } });
  expect({ code: dead.code, total_cost_usd: dead.result.total_cost_usd }).toEqual({ code: 1, total_cost_usd: 0 });
  expect(dead.result.result).toMatch(new RegExp(`ECONNREFUSED.*proxy is ${proxy.url}`));
});

test("a long error that is cut inside the key keeps no part of it", async () => {
  const message = `${"word ".repeat(96)}x dummy-anthropic-key was refused`;
  const { stdout, stderr, log } = await workspace().run(() => ({ status: 401, error: { message } }));
  const written = stdout + stderr + JSON.stringify(log);
  expect(written).toContain("word x …");
  expect(written).not.toContain("dummy-anth");
});

test("a redirect is followed, but the key does not go to another origin", async () => {
  let target;
  const hop = await listen((incoming, response) => response.writeHead(307, { location: target + incoming.url }).end());
  const run = await workspace().run([], { env: ({ url }) => ((target = url), { ANTHROPIC_BASE_URL: hop.url }) });
  expect(run.code).toBe(0);
  expect(JSON.stringify(run.requests[0].headers)).not.toContain("dummy");
});

test("settings can name an endpoint, with its wire and key", async () => {
  const w = workspace();
  const env = ({ url }) => (
    w.settings({ endpoints: { work: { baseUrl: url, wire: "messages", keyVariable: "WORK_KEY" } } }),
    { WORK_KEY: "work-key" }
  );
  const { requests } = await w.run([], { env, flags: ["--model", "work/team/model-1"] });
  expect({ model: requests[0].body.model, authorization: requests[0].headers.authorization }).toEqual({
    model: "team/model-1",
    authorization: "Bearer work-key",
  });
});
