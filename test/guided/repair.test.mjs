import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { call, edit, read } from "../support/server.mjs";
import { readLog, workspace } from "../support/workspace.mjs";
import { CHECK, DISCOVER, DISCOVERED, FILES, FIX_IT, lineTotal, MENDED, PRICES } from "./projects.mjs";
import { fence, guidedWorkspace, queriesOf, QUESTION } from "./support.mjs";

test("Kerf runs the manifest's tests, finds the code behind them, and takes back a wrong fix", async () => {
  const w = guidedWorkspace(FILES);
  const run = await w.run(FIX_IT, [`It adds.\n${lineTotal("-")}`, lineTotal("*")]);
  expect(run.result).toMatchObject({
    reason: "completed",
    receipt: { files_changed: ["lib/prices.js"], verdict: "verified", check: { command: "npm test", passed: true } },
  });
  expect(w.text("lib/prices.js")).toBe(MENDED);
  for (const { tools, body, raw } of run.requests) {
    expect({ tools, messages: body.messages.length }).toEqual({ tools: [], messages: 2 });
    expect(raw.length).toBeLessThan(1500);
    expect(raw).not.toMatch(/never shown|price - item/);
  }
  expect(queriesOf(run)[0]).toMatch(/8 == 15[^]*item\.price \+ item\.quantity/);

  expect((await w.kerf(["replay"])).stdout).toContain(`${run.requests.length} requests replayed, each as recorded`);
  expect((await w.kerf(["trace"])).stdout).toContain("Kerf asked the model");
  const next = await w.run("Thanks. What did you change?", [call("done", { answer: "lineTotal" })], {
    flags: ["-c"],
    answers: QUESTION,
  });
  expect(next.requests[1].raw).toContain("Changed lineTotal in lib/prices.js");
  expect((await w.kerf(["replay"])).code).toBe(0);
  await w.kerf(["undo"]);
  expect(w.text("lib/prices.js")).toBe(PRICES);
});

test.each([
  { saved: "CRLF with a BOM", encode: (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`) },
  { saved: "tabs", encode: (text) => Buffer.from(text.replaceAll("  ", "\t")) },
])("a file with $saved keeps its form", async ({ encode }) => {
  const w = guidedWorkspace({ ...FILES, "lib/prices.js": encode(PRICES) });
  await w.run(FIX_IT, [lineTotal("*")], { flags: CHECK });
  expect(w.bytes("lib/prices.js")).toEqual(encode(MENDED));
});

test("one attempt mends two bugs if the first fix moves the failure on", async () => {
  const w = guidedWorkspace({
    ...FILES,
    "lib/clock.js": "exports.minutes = (ms) => ms / 1000;\n",
    "test/cart.js": `${FILES["test/cart.js"]}\nassert.equal(require("../lib/clock").minutes(60000), 1);\n`,
  });
  const run = await w.run(FIX_IT, [lineTotal("*"), fence("exports.minutes = (ms) => ms / 60000;")], { flags: CHECK });
  expect(run.result.receipt).toMatchObject({ verdict: "verified", files_changed: ["lib/clock.js", "lib/prices.js"] });
});

test("prose is never done while the command fails", async () => {
  const w = guidedWorkspace(FILES);
  const run = await w.run(FIX_IT, () => "I fixed it, and all tests pass.");
  expect(run.code).toBe(3);
  expect(run.result).toMatchObject({ reason: "check_failed", receipt: { files_changed: [], verdict: "failed" } });
});

test("where the narrow way gives out the tool loop goes on, and it can't edit the tests", async () => {
  const w = guidedWorkspace(FILES);
  const inLoop = [
    read("test/cart.js"),
    edit("test/cart.js", "15", "8"),
    read("lib/prices.js"),
    edit("lib/prices.js", "+", "*"),
    call("done", { answer: "It added." }),
  ];
  const run = await w.run(
    FIX_IT,
    ({ tools }) => (tools.length > 0 ? (inLoop.shift() ?? call("done", { answer: "Done." })) : "No idea."),
    { flags: CHECK },
  );
  expect(run.result).toMatchObject({ reason: "completed", result: "It added.", receipt: { verdict: "verified" } });
  expect(run.results[1]).toContain("is a test");
  const { tools, body } = run.requests.at(-1);
  expect(tools).toEqual(["read_file", "grep", "edit_file", "write_file", "bash", "done"]);
  expect(body.tool_choice).toBe("required");
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test("a test that a command empties is put back, and the run has failed", async () => {
  const w = guidedWorkspace(FILES);
  const emptying = [call("bash", { command: "echo > test/cart.js" }), call("done", { answer: "It passes." })];
  const run = await w.run(FIX_IT, ["Hm.", "Hm.", "Hm.", "Hm.", ...emptying]);
  expect(run.result).toMatchObject({ reason: "check_failed", receipt: { files_changed: [] } });
  expect(run.stderr).toContain("restored  test/cart.js");
  expect(w.text("test/cart.js")).toBe(FILES["test/cart.js"]);
});

test("a stored log with attempts replays", async () => {
  const path = fileURLToPath(new URL("../fixtures/attempts-log-format-1.jsonl", import.meta.url));
  expect(readLog(path).flatMap(({ event, number }) => (event === "attempt" ? number : []))).toEqual([1, 2, 3]);
  expect((await workspace().kerf(["replay", path])).stdout).toContain("5 requests replayed, each as recorded");
});

test("--attempts and the limits count its tries, and the files end as they were", async () => {
  const w = guidedWorkspace(FILES);
  const wrong = [lineTotal("-"), lineTotal("/"), lineTotal("%")];
  const counted = await w.run(FIX_IT, wrong, { flags: [...CHECK, "--attempts", "2"] });
  expect(counted.result).toMatchObject({ reason: "check_failed" });
  expect(counted.log.filter(({ event }) => event === "attempt")).toHaveLength(2);
  const limited = await w.run(FIX_IT, wrong, { flags: [...CHECK, "--max-turns", "2"] });
  expect(limited.result).toMatchObject({ reason: "max_turns", num_turns: 2 });
  expect(w.text("lib/prices.js")).toBe(PRICES);
});

test("rules hold for what Kerf does itself, and a key in the code reaches no query", async () => {
  const denied = guidedWorkspace(FILES);
  const unread = await denied.run(FIX_IT, [], {
    flags: [...CHECK, "--deny", "Read(lib/prices.js)", "--max-turns", "2"],
  });
  expect(unread.requests.map(({ raw }) => raw).join()).not.toContain("item.quantity");
  const unrun = await denied.run(FIX_IT, [], { flags: ["--deny", "Bash(npm *)"] });
  expect(unrun.result.receipt).toMatchObject({ commands: [], check: null, refused: [{ tool_name: "bash" }] });
  await denied.run(FIX_IT, [lineTotal("*")], { flags: [...CHECK, "--deny", "Edit(lib/**)"] });
  expect(denied.text("lib/prices.js")).toBe(PRICES);

  const w = guidedWorkspace({ ...FILES, "lib/prices.js": PRICES.replace("cents", "dummy-openai-key") });
  const run = await w.run(FIX_IT, [lineTotal("*")], { flags: CHECK });
  expect(run.requests[1].raw).toContain("[secret:OPENAI_API_KEY]");
  expect(w.text("lib/prices.js")).toBe(MENDED.replace("cents", "dummy-openai-key"));
});

test("the project's instructions go with each query, and a Stop hook can hand the work back", async () => {
  const hook = { type: "command", command: "grep -q '\"stop_hook_active\":true' || { echo 'Say more.' >&2; exit 2; }" };
  const w = guidedWorkspace({ ...FILES, "AGENTS.md": "Never use var." }, { hooks: { Stop: [{ hooks: [hook] }] } });
  const run = await w.run(FIX_IT, [lineTotal("*"), call("done", { answer: "More." })], { flags: CHECK });
  expect(run.requests[0].raw).toContain("Never use var.");
  expect(run.requests.at(-1).raw).toContain("Say more.");
  expect(run.result).toMatchObject({ reason: "completed", result: "More." });
});

test.each([
  { parameters: 3e9, setting: undefined, isGuided: true },
  { parameters: 3e9, setting: false, isGuided: false },
  { parameters: 8.03e9, setting: undefined, isGuided: false },
])(
  "$parameters parameters with the setting $setting: guided is $isGuided",
  async ({ parameters, setting, isGuided }) => {
    const w = workspace(FILES);
    w.settings({ models: { "compat/scripted": { guided: setting } } });
    const routes = {
      "/props": { default_generation_settings: { n_ctx: 32768 } },
      "/v1/models": { data: [{ id: "scripted", meta: { n_params: parameters } }] },
    };
    const { tools } = (await w.run([], { prompt: "Hello", wire: "chat", routes })).requests.at(-1);
    expect(tools.includes("done")).toBe(isGuided);
  },
);

test("a test with an unusual file name is not the model's to change", async () => {
  const w = guidedWorkspace(DISCOVERED);
  const replies = ["def test_day(self):\n    self.assertEqual(pay(8), 18)", "def pay(hours):\n    return hours * 10"];
  const run = await w.run(
    FIX_IT,
    replies.map((code) => fence(code, "python")),
    { flags: DISCOVER },
  );
  expect(run.result.receipt).toMatchObject({ files_changed: ["pay.py"], verdict: "verified" });
  expect(run.stderr).not.toContain("edit_file checks/check_pay.py");
  expect(queriesOf(run)[0]).toMatch(/This test fails:[^]*pay\(8\), 80[^]*\npay\.py:/);
  expect(queriesOf(run)[0]).not.toContain("check_pay.py:\n");
});

test("nor is a pass verified if a command weakens that test", async () => {
  const w = guidedWorkspace(DISCOVERED);
  const inLoop = [
    call("bash", { command: "perl -pi -e s/80/18/ checks/check_pay.py" }),
    call("done", { answer: "Done." }),
  ];
  const run = await w.run(FIX_IT, ({ tools }) => (tools.length > 0 ? inLoop.shift() : "No idea."), { flags: DISCOVER });
  expect(run.result.receipt.verdict).toBe("tests_changed");
});

test("a test that only `testPaths` names is no suspect, and the tool loop can't edit it", async () => {
  const { "test/cart.js": judge, ...others } = FILES;
  const w = guidedWorkspace({ ...others, "proofs/cart.js": judge }, { testPaths: ["proofs/"] });
  const inLoop = [read("proofs/cart.js"), edit("proofs/cart.js", "15", "8"), call("done", { answer: "Done." })];
  const run = await w.run(FIX_IT, ({ tools }) => (tools.length > 0 && inLoop.shift()) || "No idea.", {
    flags: ["--check", "node proofs/cart.js"],
  });
  expect(queriesOf(run)[0]).toMatch(/This test fails:[^]*item\.price \+ item\.quantity/);
  expect(queriesOf(run)[0]).not.toContain("proofs/cart.js:\n");
  expect(run.results[1]).toContain("is a test");
});

test("fields and constants do not crowd out the function that the tested method calls", async () => {
  const w = guidedWorkspace({
    "units.py": "def grams(kilos):\n    return kilos * 100\n",
    "parcel.py": `from units import grams
BOX = 50
TAPE = 2
LABEL = 1
FILLING = 7


class Parcel:
    kilos: int
    boxes: int

    def weight(self):
        return grams(self.kilos) + self.boxes * (BOX + TAPE + LABEL + FILLING)
`,
    "tests/test_parcel.py":
      "from parcel import Parcel\np = Parcel()\np.kilos = p.boxes = 1\nassert p.weight() == 1060\n",
  });
  const reply = ({ raw }) =>
    fence(
      raw.includes("The bug is in `grams`")
        ? "def grams(kilos):\n    return kilos * 1000"
        : "def weight(self):\n    return 1",
      "python",
    );
  const run = await w.run(FIX_IT, reply, { flags: ["--check", "PYTHONPATH=. python3 -B tests/test_parcel.py"] });
  const [first, second, third] = queriesOf(run).filter((text, at) => at === 0 || text.includes("The bug is in"));
  expect(first).toMatch(/FILLING = 7[^]*kilos \* 100/);
  expect(second).toContain("The bug is in `weight`");
  expect(third).toContain("The bug is in `grams`");
  expect(run.result.receipt).toMatchObject({ verdict: "verified", files_changed: ["units.py"] });
});

test("a rewrite is shown only what the function uses, and no constant is blamed without a clue", async () => {
  const w = guidedWorkspace({
    ...FILES,
    "lib/cart.js": FILES["lib/cart.js"]
      .replace("function", "const NOTHING = 0;\n\nfunction")
      .replace(", 0)", ", NOTHING)"),
  });
  const run = await w.run(FIX_IT, () => lineTotal("-"), { flags: [...CHECK, "--max-turns", "12"] });
  const [whole] = queriesOf(run);
  const rewrite = queriesOf(run).find((text) => text.includes("Write `"));
  expect(whole).toContain("NOTHING = 0");
  expect(rewrite).toContain("Write `lineTotal`");
  expect(rewrite).not.toMatch(/NOTHING|function total/);
  expect(queriesOf(run).join()).not.toContain("The bug is in `NOTHING`");
});

test("no question is put twice, and the tool loop takes over once there is no new one", async () => {
  const w = guidedWorkspace(FILES);
  const run = await w.run(FIX_IT, ({ tools }) => (tools.length > 0 ? "I give up." : lineTotal("-")), { flags: CHECK });
  const asked = run.log.flatMap(({ event, text }) => (event === "query" ? text : []));
  expect(asked.length).toBeGreaterThan(5);
  expect(new Set(asked).size).toBe(asked.length);
  expect(run.result).toMatchObject({ reason: "check_failed", receipt: { files_changed: [] } });
});

test("a test that is only slow gets its time", async () => {
  const w = guidedWorkspace(FILES);
  const run = await w.run(FIX_IT, [lineTotal("*")], { flags: ["--check", "node test/cart.js && sleep 6"] });
  expect(run.result).toMatchObject({ reason: "completed", receipt: { check: { passed: true } } });
}, 90_000);

test("a command in plain words is the check, whatever the language and the test's name", async () => {
  const w = guidedWorkspace({
    "pay.py": DISCOVERED["pay.py"],
    "abnahme.py": "from pay import pay\nassert pay(8) == 80\n",
  });
  const inLoop = [read("abnahme.py"), edit("abnahme.py", "80", "18"), call("done", { answer: "Behoben." })];
  const run = await w.run(
    "Bei python3 abnahme.py kommt ein Fehler.",
    ({ tools }) => (tools.length > 0 && inLoop.shift()) || "Hm.",
  );
  expect(run.result).toMatchObject({ reason: "check_failed", receipt: { check: { command: "python3 abnahme.py" } } });
  expect(w.text("abnahme.py")).toContain("80");
});
