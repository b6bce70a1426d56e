// Every server here is on loopback, and no name is put to a real resolver.
import dns from "node:dns/promises";
import { once } from "node:events";
import { createServer } from "node:http";
import { syncBuiltinESMExports } from "node:module";
import { connect, createServer as createTcpServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { run } from "../../src/library/index.ts";
import { selected, startEditor } from "../acp/editor.mjs";
import { bash, call, read, write } from "../support/server.mjs";
import { eventually, hasSandbox, workspace } from "../support/workspace.mjs";

const allowing = (...rules) => rules.flatMap((rule) => ["--allow", rule]);
const curl = (url, flags = "") => bash(`curl -sS ${flags} ${url}`);

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections?.());
  return server.address().port;
}
const serve = (text) => listen(createServer((_, response) => response.end(text)));

/** A proxy of the user's. It answers plain requests itself, and leads every tunnel to one server. */
async function startUpstream() {
  const port = await serve("TUNNELLED");
  const seen = [];
  const proxy = createServer(({ url, headers }, response) => {
    seen.push({ url, credentials: headers["proxy-authorization"] });
    response.end("FORWARDED");
  }).on("connect", ({ url, headers }, socket) => {
    seen.push({ url, credentials: headers["proxy-authorization"] });
    socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(port, "127.0.0.1").on("error", () => {})).pipe(socket);
  });
  const url = `http://me:letmein@127.0.0.1:${await listen(proxy)}`;
  return { seen, env: { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: "127.0.0.1,direct.test" } };
}

/** Returns the names that get looked up. */
function resolving(addresses = {}) {
  const names = [];
  const spy = vi.spyOn(dns, "lookup").mockImplementation(async (name) => {
    names.push(name);
    if (!addresses[name]) throw new Error("ENOTFOUND");
    return [{ address: addresses[name], family: 4 }];
  });
  // The built command reads the module's property, and the source imports it by name.
  syncBuiltinESMExports();
  onTestFinished(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
  return names;
}

describe.runIf(hasSandbox())("connections out of the sandbox", () => {
  test("one port opens for commands, jobs and the check, and another is refused with its rule", async () => {
    const [open, other] = [await serve("DATABASE"), await serve("ADMIN")];
    const w = workspace();
    const script = [
      bash("sleep 30", { run_in_background: true }),
      curl(`http://localhost:${open}`),
      curl(`http://127.0.0.1:${other}`),
      write("a.txt", "a"),
    ];
    const flags = [...allowing(`Connect(localhost:${open})`), "--check", `curl -sf http://127.0.0.1:${open}`];
    const { results, result, log } = await w.run(script, { flags });
    expect(results[1]).toMatch(/^DATABASE/);
    expect(results[2]).toContain(`--allow 'Connect(localhost:${other})'`);
    expect(results[2]).not.toContain("ADMIN");
    expect(result.receipt.check.passed).toBe(true);
    const notices = log.filter(({ event }) => event === "notice").map(({ text }) => text);
    expect(notices).toContain(`A command reached localhost:${open}.`);
    expect(notices.join()).not.toMatch(/could not be forwarded|server in the sandbox/);
    expect((await w.kerf(["replay", result.log_path])).code).toBe(0);
  });

  test("a port carries plain TCP both ways, whole, after one side has ended", async () => {
    const echo = createTcpServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket));
    const port = await listen(echo);
    const client = `const s = net.connect(${port}, "127.0.0.1"); process.stdin.pipe(s).pipe(process.stdout)`;
    const { results } = await workspace().run([bash(`head -c 3000000 /dev/zero | node -e '${client}' | wc -c`)], {
      flags: allowing(`Connect(localhost:${port})`),
    });
    expect(results[0]).toMatch(/^3000000\n/);
  });

  test("a port with no server, and a job's refusal, are explained", async () => {
    const spare = createServer();
    const port = await listen(spare);
    spare.close();
    const script = [
      curl(`http://localhost:${port}`),
      bash("sleep 0.3; curl -sS https://a.test/", { run_in_background: true }),
      call("job", { id: "1", action: "wait" }),
    ];
    const { results } = await workspace().run(script, { flags: allowing(`Connect(localhost:${port})`) });
    expect(results[0]).toContain("nothing of the user's listens there");
    expect(results.slice(1).join()).toContain("--allow 'Connect(a.test)'");
  });

  test("a subagent's fork has the port too", async () => {
    const port = await serve("DATABASE");
    const w = workspace();
    const task = call("task", { kind: "coding", prompt: "Query it." });
    const script = [task, curl(`http://localhost:${port}`, "-o found.txt"), "Queried."];
    await w.run(script, { flags: allowing(`Connect(localhost:${port})`) });
    expect(w.text("found.txt")).toBe("DATABASE");
  });

  test("read-only commands get no port", async () => {
    const port = await serve("DATABASE");
    const flags = [...allowing(`Connect(localhost:${port})`), "--permission-mode", "read-only"];
    const { results } = await workspace().run([curl(`http://localhost:${port}`)], { flags });
    expect(results[0]).toMatch(/^curl.*\n.*read-only and has no network/);
  });

  test("an allowed host is reached through the user's proxy, and no other is looked up", async () => {
    const { seen, env } = await startUpstream();
    const names = resolving({ "b.example.test": "203.0.113.9" });
    const script = [
      curl("http://a.example.test/x"),
      curl("http://b.example.test/", "--proxytunnel"),
      curl("http://other.test/"),
      curl("http://bad.example.test/"),
      curl("http://bad.example.test/", "--noproxy '*' --resolve bad.example.test:80:127.0.0.1"),
      bash("curl http://bad.example.test/", { access: "network" }),
      // As git does, it gives its password only when the proxy asks.
      curl("http://a.example.test/y", "--proxy-anyauth"),
    ];
    const flags = [...allowing("Connect(*.example.test)"), "--deny", "Connect(bad.example.test)"];
    const { results, result } = await workspace().run(script, { env, flags });
    expect(results).toEqual(
      [
        /^FORWARDED/,
        /^TUNNELLED/,
        /Exit code 52.*nobody to ask.*--allow 'Connect\(other\.test\)'/,
        /deny rule Connect\(bad\.example\.test\)/,
        /Exit code 7/,
        /bash was refused: the deny rule Connect/,
        /^FORWARDED/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    const credentials = `Basic ${btoa("me:letmein")}`;
    expect(seen).toEqual([
      { url: "http://a.example.test/x", credentials },
      { url: "b.example.test:80", credentials },
      { url: "http://a.example.test/y", credentials },
    ]);
    expect(names).toEqual(["a.example.test", "b.example.test", "a.example.test"]);
    expect(result.receipt.commands[0].hosts).toEqual(["a.example.test"]);
  });

  test("a name that resolves to a private address stays closed until the address has a rule", async () => {
    const port = await serve("PRIVATE");
    const names = resolving({ "direct.test": "127.0.0.1" });
    const script = ["", "--proxytunnel"].map((flags) => curl(`http://direct.test:${port}/`, flags));
    const closed = await workspace().run(script, { flags: allowing("Connect(direct.test)") });
    expect(closed.results[1]).toContain("403");
    for (const text of closed.results) expect(text).toContain(`private address. --allow 'Connect(localhost:${port})'`);
    expect(closed.results.join()).not.toContain("PRIVATE");

    // Only Kerf's own look-up knows the name, so the address that it checked is the one that is dialled.
    const flags = allowing("Connect(direct.test)", `Connect(localhost:${port})`);
    const open = await workspace().run(script, { flags });
    expect(open.results).toEqual(Array(2).fill(expect.stringMatching(/^PRIVATE/)));
    expect(names).toHaveLength(4);
  });

  /** Runs the script for an editor, whose user gives these answers in turn. */
  async function answering(answers, script, { env, w = workspace(), beforeAnswer } = {}) {
    const editor = await startEditor(w, script, { env });
    const titles = [];
    editor.answer = async ({ toolCall, options }) => {
      await beforeAnswer?.();
      const wanted = answers[titles.push(toolCall.title) - 1];
      return selected(options.find(({ optionId }) => optionId === wanted));
    };
    await editor.prompt(await editor.open(), "go");
    return { w, titles, results: editor.requests.at(-1).results, said: editor.said() };
  }

  test("a new host is one question, whose yes holds for the command, the session or always", async () => {
    // Addresses for documentation. The user's proxy answers for them.
    const { env } = await startUpstream();
    const [first, second] = ["http://203.0.113.1/", "http://203.0.113.2/"];
    const script = [`${first} ${first}`, first, first, first, second].map((urls) => curl(urls));
    const { w, titles, results } = await answering(["yes", "no", "session", "always"], script, { env });
    expect(titles.map((title) => /opens (\S+)/.exec(title)[1].at(-1)).join("")).toBe("1112");
    expect(results).toEqual(
      [/^FORWARDEDFORWARDED/, /did not allow the connection to 203/, /^FORW/, /^FORW/, /^FORW/].map((pattern) =>
        expect.stringMatching(pattern),
      ),
    );
    expect(JSON.parse(w.text(".kerf/settings.local.json")).permissions.allow).toEqual(["Connect(203.0.113.2)"]);
  });

  test("the private address behind an allowed name is a question of its own", async () => {
    const port = await serve("MIRROR");
    resolving({ "mirror.test": "127.0.0.1" });
    const url = `http://mirror.test:${port}/`;
    const w = workspace();
    const { env, requests } = await w.serve([curl(`${url} ${url}`), curl(url)]);
    const asked = [];
    const refusesLast = ({ input }) => asked.push(input.host) < 4;
    await run("Go.", { root: w.root, env, approve: refusesLast });
    expect(asked).toEqual(["mirror.test", "localhost", "mirror.test", "localhost"]);
    expect(requests.at(-1).results).toEqual(
      [/^MIRRORMIRROR/, /^curl[^]*did not allow/].map((each) => expect.stringMatching(each)),
    );
  });

  test("a yes that comes after the command has given up holds for its next run", async () => {
    const { env } = await startUpstream();
    const w = workspace();
    const get = bash("curl -sS $(test -e tried || echo -m 1) http://203.0.113.1/ || { touch tried; exit 1; }");
    const beforeAnswer = () => eventually(() => w.exists("tried")).then(() => sleep(1000));
    const { titles, results } = await answering(["yes"], [get, get], { env, w, beforeAnswer });
    expect(titles).toHaveLength(1);
    expect(results).toEqual([expect.stringContaining("gave up before"), expect.stringMatching(/^FORWARDED/)]);
  });

  test("a program is asked by the name connect, so that its yes to bash opens no host", async () => {
    const w = workspace();
    const command = "curl -sS https://a.test/";
    const { env, requests } = await w.serve([bash(command)]);
    const questions = [];
    const approve = ({ tool, input }) => (questions.push({ tool, input }), tool === "bash");
    await run("Go.", { root: w.root, env, approve });
    expect(questions).toEqual([{ tool: "connect", input: { host: "a.test", port: 443, command } }]);
    expect(requests.at(-1).results[0]).toContain("did not allow the connection to a.test");
  });

  test("a closed port of the user's is asked about afterwards, and one yes is for one run", async () => {
    const get = curl(`http://localhost:${await serve("DATABASE")}`);
    const { titles, results } = await answering(["yes", "no"], [get, get, get]);
    expect(titles).toHaveLength(2);
    expect(results).toEqual(
      [/run the same command again/, /^DATABASE/, /^curl[^]*did not allow/].map((each) => expect.stringMatching(each)),
    );
  });

  test.for([
    { server: "dies of it", after: "" },
    { server: "lives on", after: "; sleep 60" },
  ])("a closed port is asked about when the model reads a job that $server", async ({ after }) => {
    const get = `sleep 0.5; curl -sS http://localhost:${await serve("DATABASE")}${after}`;
    const start = bash(get, { run_in_background: true });
    const look = (id) => call("job", { id, action: "wait", pattern: "connect|DATABASE" });
    const { titles, results } = await answering(["yes"], [start, look("1"), start, look("2")]);
    expect(titles).toHaveLength(1);
    expect(results[1]).toContain("run the same command again");
    expect(results[3]).toMatch(/^DATABASE/);
  });

  test("the proof reaches the port that the turn's tests were given once", async () => {
    let requests = 0;
    const port = await listen(createServer((_, response) => response.end("1")).on("request", () => requests++));
    const addTest = `require("node:test")("adds", async () => {
      const response = await fetch("http://127.0.0.1:${port}").catch(({ cause }) => Promise.reject(cause));
      require("node:assert").equal(require("./add.js")(await response.json(), 2), 3);
    });`;
    const w = workspace({
      "package.json": '{"scripts":{"test":"node --test"}}',
      "add.js": "module.exports = () => 0;",
    });
    w.commit();
    const edits = [write("add.test.js", addTest), read("add.js"), write("add.js", "module.exports = (a, b) => a + b;")];
    const { titles, said } = await answering(["yes"], [...edits, bash("node --test"), bash("node --test")], { w });
    expect(titles).toHaveLength(1);
    expect(said).toContain("Verdict: VERIFIED");
    expect(requests).toBeGreaterThan(1);
  });

  test("neither the user's proxy nor the sandbox's own server is offered as a port to open", async () => {
    const { env } = await startUpstream();
    const spare = createServer();
    const own = await listen(spare);
    spare.close();
    const w = workspace({ "get.sh": "curl -sS http://203.0.113.1/" });
    const script = [
      bash("sh get.sh"),
      bash(`node -e 'http.createServer((_, r) => r.end()).listen(${own}, "127.0.0.1")'`, { run_in_background: true }),
      async () => {
        await eventually(() => fetch(`http://127.0.0.1:${own}`).catch(() => false));
        return bash(`echo Connection refused, beside localhost:${own}; exit 1`);
      },
    ];
    const { results } = await w.run(script, { env: { http_proxy: env.HTTP_PROXY, no_proxy: env.NO_PROXY } });
    expect(results[0]).toContain("now gives it a proxy");
    expect(results.join()).not.toContain("Connect(");
  });

  test("commands get no proxy until one needs it", async () => {
    const w = workspace({ "get.sh": 'test "$HTTP_PROXY" && exec curl -sS http://a.test/; echo ENOTFOUND; exit 1' });
    const { results } = await w.run([bash("env | grep -ci proxy"), bash("sh get.sh"), bash("sh get.sh")]);
    expect(results).toEqual(
      [/^0\n/, /run it again/, /--allow 'Connect\(a\.test\)'/].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  test("Claude Code's domains are rules, and a project's need trust", async () => {
    const { env } = await startUpstream();
    resolving();
    const network = { allowedDomains: ["*.example.test", "localhost"], deniedDomains: ["bad.example.test"] };
    const w = workspace({ ".claude/settings.json": JSON.stringify({ sandbox: { network } }) });
    const script = [curl("http://a.example.test/"), curl("http://bad.example.test/")];
    const denied = expect.stringContaining("deny rule");
    expect((await w.run(script, { env })).results).toEqual([expect.stringContaining("nobody to ask"), denied]);
    expect((await w.run(script, { env, flags: ["--trust"] })).results).toEqual([
      expect.stringMatching(/^FORWARDED/),
      denied,
    ]);
  });
});
