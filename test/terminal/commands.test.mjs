import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { bash, call, edit, read, write } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";
import { ESCAPE, FULL, held, openTerminal, test } from "./terminal.mjs";

const shows = async (t, command, wanted) => {
  await t.enter(command);
  await t.sees(wanted);
  await t.idle();
};

test("/diff, /undo and /redo work on the latest turn", async () => {
  const w = workspace({ "a.txt": "old\n" });
  const t = await openTerminal(w, [read("a.txt"), edit("a.txt", "old", "new")]);
  await t.turn("Change it.");
  await shows(t, "/diff", /\/diff\n\na.txt \+1 -1\n +1 - old\n +1 \+ new/);
  await t.enter("/undo");
  await t.sees("[x]   restore  a.txt");
  t.send("\r");
  await t.sees("Undid 1 change");
  await t.idle();
  expect(w.text("a.txt")).toBe("old\n");
  await shows(t, "/redo", "Redid 1 change");
  expect(w.text("a.txt")).toBe("new\n");
});

test("the status line, /cost, /context, /jobs and /trace say where things stand", async () => {
  const w = workspace({ "AGENTS.md": "Be brief.\n".repeat(50) });
  const flags = [...FULL, "--max-budget-usd", "5", "--context-window", "20000"];
  const script = [bash("echo serving; sleep 600", { run_in_background: true })];
  const t = await openTerminal(w, script, { flags, columns: 120 });
  await t.turn("Serve.");
  const cost = `$${t.logs()[0].at(-1).cost_usd.toFixed(4)}`;
  expect(t.screen()).toMatch(/─ anthropic\/claude-sonnet-4-6 · danger-full-access · no sandbox · [1-9]\d?% context · /);
  expect(t.screen()).toContain(`${cost} of $5.00 · 1 job`);
  await shows(t, "/cost", `This session        ${cost}`);
  await shows(t, "/context", /of 20k tokens[^]*tool definitions[^]*AGENTS\.md/);
  await shows(t, "/jobs", /1 {2}running.*sleep 600/);
  await shows(t, "/jobs 1", "│ serving");
  await shows(t, "/jobs kill 1", "Stopped job 1.");
  expect(t.screen()).not.toContain("· 1 job");
  await shows(t, "/trace", /\/trace\n[^]*Serve\./);
  await shows(t, "/trace page.html", "Wrote");
  expect(w.text("page.html")).toContain("Serve.");
  await shows(t, '/trace "~/my page.html"', "my page.html");
  expect(readFileSync(join(w.env.HOME, "my page.html"), "utf8")).toContain("Serve.");
  await shows(t, "/clear", "This is a new session.");
  expect(t.screen()).toContain(`0% context · ${cost} of $5.00`);
  await t.turn("Afresh.");
  expect(t.requests.at(-1).raw).not.toContain("Serve.");
  const runs = t.logs().map((log) => log.find(({ event }) => event === "run").limits.usd);
  expect(Math.min(...runs)).toBeCloseTo(5 - Number(cost.slice(1)), 3);
});

test("/compact passes its focus on, and shows what it saved", async () => {
  const t = await openTerminal(workspace(), ["Long. ".repeat(900), "Short.", "The gist."]);
  await shows(t, "/compact", "There is nothing to compact yet.");
  await t.turn("First.");
  await t.turn("Second.");
  await t.turn("/compact the parser");
  expect(t.requests[2].raw).toContain("the parser");
  expect(t.text()).toMatch(/Compacted the conversation from about/);
});

test("/ask answers with citations, and the conversation gets those but none of the reading", async () => {
  const citations = [{ path: "a.txt", start_line: 1, end_line: 1 }];
  const script = [read("a.txt"), call("finish", { answer: "In the first line.", citations })];
  const t = await openTerminal(workspace({ "a.txt": "READ-MARK\n" }), script);
  await t.turn("/ask Where is it?");
  expect(t.text()).toMatch(/In the first line\.\n\na.txt:1/);
  expect(t.requests[0].tools).not.toContain("bash");
  await t.turn("Now work.");
  expect(t.requests[2].raw).toMatch(/Where is it\?.*In the first line\..*a\.txt:1/);
  expect(t.requests[2].raw).not.toContain("READ-MARK");
});

test("what /ask spends counts against the conversation's dollar limit", async () => {
  const dear = { outputTokens: 1e6 };
  const script = [
    { ...dear, text: "Hm." },
    { ...dear, text: "Hm." },
    { ...dear, text: "Worked." },
  ];
  const t = await openTerminal(workspace(), script, { flags: ["--max-budget-usd", "0.2"] });
  await t.turn("/ask Where is it?");
  await t.turn("Now work.");
  const billed = t.requests.reduce((sum, { usage }) => sum + usage.input * 3e-6 + usage.output * 15e-6, 0);
  expect({ requests: t.requests.length, isWithinBudget: billed <= 0.2 }).toEqual({ requests: 3, isWithinBudget: true });
});

test("/model and /mode change the next request, and a wrong name changes nothing", async () => {
  const t = await openTerminal(workspace(), [write("AGENTS.md", "Notes.\n")]);
  await shows(t, "/model nowhere/x", 'There is no provider "nowhere"');
  await shows(t, "/mode reckless", "The modes are");
  await shows(t, "/modell", "Did you mean /model?");
  await t.enter("/model");
  await t.sees(/claude-sonnet-4-6 +in use/);
  await t.enter("openai/gpt-5.5");
  await t.sees("The model is openai/gpt-5.5.");
  await t.enter("/mode");
  await t.answer("Which mode?", "1");
  await t.turn("/init");
  expect(t.requests[0].body.model).toBe("gpt-5.5");
  expect(t.requests[0].raw).toContain("Draft AGENTS.md");
  expect(t.requests[1].results[0]).toContain("read-only");
  await t.turn("/etc/hosts is a path, and so a message");
});

test("--resume and /resume offer a searchable list, and show the latest turns", async () => {
  const w = workspace();
  await w.run(["Answer 0."], { prompt: "About parsers." });
  for (const turn of [1, 2, 3]) await w.run([`Answer ${turn}.`], { prompt: `Turn ${turn}.`, flags: ["-c"] });
  await w.run(["On docs."], { prompt: "About docs." });
  const t = await openTerminal(w, [], { flags: ["--resume"], ready: "1 of 2" });
  await t.enter("parsers");
  await t.sees(/Resumed[^]*› Turn 1\.\n\nAnswer 1\.[^]*Answer 3\./);
  expect(t.text()).not.toMatch(/Answer 0|docs/);
  await t.turn("Go on.");
  expect(t.requests[0].raw).toContain("Answer 0.");
  await t.enter("/resume");
  await t.answer("Resume a session", "\r");
  await t.sees("On docs.");
  await shows(t, "/resume nothing", "No session has the id");
  await t.turn("More.");
  expect(t.requests[1].raw).toContain("On docs.");
});

test("the user's own commands are listed, completed and expanded", async () => {
  const w = workspace({
    ".kerf/commands/review.md":
      "---\ndescription: Look it over\nargument-hint: FILE\n---\nReview $ARGUMENTS closely.\n",
  });
  const t = await openTerminal(w);
  await shows(t, "/help", /\/review FILE +Look it over/);
  t.send("/rev");
  await t.sees(/→ \/review/, t.screen);
  t.send("\t");
  await t.turn("a.txt");
  expect(t.requests[0].raw).toContain("Review a.txt closely.");
});

test("a command of the user's takes the name of any of Kerf's, which stays within reach", async () => {
  const reply = held("Done.");
  const t = await openTerminal(workspace({ ".kerf/commands/cost.md": "Estimate the cloud bill." }), [reply]);
  await shows(t, "/help", /\/kerf:cost +Show dollars/);
  await t.enter("Work.");
  await t.enter("/cost");
  await t.enter("/kerf:cost");
  await t.sees("Finished turns");
  expect(t.screen()).toContain("queued: /cost");
  reply.release();
  await t.until(() => t.requests[1]?.raw.includes("Estimate the cloud bill."));
});

const NO_KEYS = { ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "", KERF_MODEL: "" };

test("the first run explains the ways to a model, and keeps a key where only the user can read it", async () => {
  const [w, key] = [workspace(), "dummy-key-typed-at-login"];
  const t = await openTerminal(w, [], { env: NO_KEYS, ready: /three ways[^]*downloads about [\d.]+ GB/ });
  await t.answer("How do you want to start?", "1");
  await t.answer("Whose key is it?", "1");
  t.send(`\x1b[200~${key}\n\x1b[201~\r`);
  await t.sees("The model is anthropic/");
  await t.turn("Hello.");
  expect(t.requests[0].headers["x-api-key"]).toBe(key);
  const path = join(w.kerfHome, "keys.json");
  expect({ mode: statSync(path).mode & 0o777, saved: JSON.parse(readFileSync(path, "utf8")) }).toEqual({
    mode: 0o600,
    saved: { ANTHROPIC_API_KEY: key },
  });
  expect(t.raw + JSON.stringify(t.logs())).not.toContain(key);
});

test("a yes to the local model asks the hub for it, and Esc stops that", async () => {
  const asked = [];
  const silentHub = createServer((request) => asked.push(request.url));
  await once(silentHub.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => silentHub.close().closeAllConnections());
  const env = { ...NO_KEYS, HF_ENDPOINT: `http://127.0.0.1:${silentHub.address().port}` };
  const t = await openTerminal(workspace(), [], { env, ready: "three ways" });
  expect(asked).toEqual([]);
  await t.answer("How do you want to start?", "2");
  await t.until(() => asked.length > 0);
  t.send(ESCAPE);
  await t.sees("Stopped setting up local/auto.");
  await t.idle();
});

test("with no model, a prompt is not lost", async () => {
  const t = await openTerminal(workspace(), [], { env: NO_KEYS, ready: "three ways" });
  await t.answer("How do you want to start?", ESCAPE);
  t.send("Keep this.\r");
  await t.sees("There is no model yet.");
  await t.until(() => t.cursorLine() === "› Keep this.");
});
