import { expect, test } from "vitest";
import { readSteps } from "../../src/strategies/guided/steps.ts";
import { EDIT, fence, guidedWorkspace } from "./support.mjs";

const FILES = {
  "shop/__init__.py": "from .money import round_total\n",
  "shop/money.py": "def round_total(cents: int) -> int:\n    return cents\n\n\nclass Coin:\n    pass\n",
  "shop/cart.py": "from shop.money import round_total\n\n\ndef pay():\n    return round_total(1)\n",
  "tests/test_money.py": "from shop.money import round_total\n\nround_total(2)\n",
};

/** `steps` is the model's reply when it is asked for them. */
async function refactor(prompt, steps, { files = FILES, answers, script = [] } = {}) {
  const w = guidedWorkspace(files);
  const run = await w.run(prompt, script, {
    steps,
    answers: { ...EDIT, "What kind of change": "move", "Which file must": "none", ...answers },
  });
  return { w, run };
}

const definedIn = (text) => text.match(/(?<=^(def|class) )\w+/gm);

test.each([
  { reply: "1. `rename a to b`", steps: [{ op: "rename", subject: ["a"], to: "b" }] },
  { reply: "rename f:old -> f:fresh", steps: [{ op: "rename", subject: ["f", "old"], to: "fresh" }] },
  { reply: "move a, b from x -> new y.py in the same folder", steps: [{ subject: ["a", "b"], from: "x", to: "y.py" }] },
  { reply: "move a -> new class Shapes", steps: [{ op: "group", subject: ["a"], to: "Shapes" }] },
  {
    reply: "merge a, b -> c(row, packs=True)\nparameter c: row, default None",
    steps: [{ op: "merge" }, { op: "parameter", name: "row" }],
  },
  { reply: "rename a -> c\nrename b -> c", steps: [{ op: "merge", subject: ["a", "b"], to: "c" }] },
  { reply: "rename a -> b\nrename b -> a", steps: [{ subject: ["a"], to: "b" }] },
  { reply: "pass f(n=1) in source only\npass f(n=1) in tests only", steps: [{ value: "1", calls: "source" }] },
  {
    reply: "merge a, b -> c(row, packs=True)\nparameter c: packs, default True\npass c(packs=True) in all calls",
    steps: [{ op: "merge", to: "c" }],
  },
  { reply: "add method to_row -> Order", steps: [{ op: "add", kind: "method", name: "to_row", to: "Order" }] },
  { reply: "group load -> read, parse", steps: [{ op: "edit", target: "load", change: "use read, parse" }] },
  { reply: "To do that, follow these steps:", steps: [] },
  {
    reply: "parameter f: log, default False\npass f(log=True) in source only\npass f(log=None) in tests only",
    steps: [
      { owner: "f", name: "log", fallback: "False", value: "True", calls: "source" },
      { owner: "f", name: "log", value: "None", calls: "tests" },
    ],
  },
])("the reply $reply is read as steps", ({ reply, steps }) => {
  expect(readSteps(reply)).toMatchObject(steps);
});

test.each([
  { prompt: "Rename round_total to round_sum.", old: "round_total" },
  { prompt: "Benenne round_totl in round_sum um.", old: "round_totl" },
  { prompt: "The round total function is to be round_sum", old: "round_total" },
  { prompt: "把round_total重命名为round_sum", old: "round_total" },
  { prompt: "Rename round_total in money.py to round_sum.", old: "round_total in money.py" },
])("a definition is renamed with its uses: $prompt", async ({ prompt, old }) => {
  const { w, run } = await refactor(prompt, `rename ${old} -> round_sum`);
  expect(run.result).toMatchObject({ reason: "completed", result: expect.stringContaining("Renamed round_total") });
  for (const path of Object.keys(FILES)) expect(w.text(path)).toBe(FILES[path].replaceAll("round_total", "round_sum"));
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test("steps are asked for after examples, and with nothing left to chance", async () => {
  const { run } = await refactor("Rename pay to settle.", "rename pay -> settle");
  const { messages, temperature } = run.requests.at(-1).body;
  expect(temperature).toBe(0);
  expect(messages.slice(-2)).toMatchObject([{ role: "assistant" }, { role: "user", content: "Rename pay to settle." }]);
});

test("the package may go on offering the old name", async () => {
  const { w } = await refactor(
    "Rename round_total to round_sum, but not for users.",
    "rename round_total -> round_sum",
    {
      answers: { "public name": "Keep it as round_total" },
    },
  );
  expect(w.text("shop/__init__.py")).toBe("from .money import round_sum as round_total\n");
});

test("a file and a parameter are renamed in one request", async () => {
  const steps = "rename money.py -> cash.py\nrename cents -> amount";
  const { w, run } = await refactor("Call money.py cash, and the cents of round_total amount.", steps);
  expect(run.result.reason).toBe("completed");
  expect(w.text("shop/cash.py")).toContain("def round_total(amount: int) -> int:\n    return amount");
  expect(w.text("shop/cart.py")).toContain("from shop.cash import");
});

test("a later step may use the name that an earlier one has changed", async () => {
  const steps = "rename round_total -> round_sum\nmove round_total -> sums.py";
  const { w } = await refactor("Rename round_total to round_sum, and move it to sums.py.", steps);
  expect(definedIn(w.text("shop/sums.py"))).toEqual(["round_sum"]);
});

test.each([
  { prompt: "Move money.py to cash.py, and pay attention.", steps: "money.py", moved: ["round_total", "Coin"] },
  { prompt: "Mets round_total et Coin dans cash.py.", steps: "round_total, Coin", moved: ["round_total", "Coin"] },
  { prompt: "Move the Coin class to a new cash.py, and leave round_total.", steps: "Coin class", moved: ["Coin"] },
  { prompt: "Verschiebe round_total aus money nach cash.py.", steps: "round_total from money", moved: ["round_total"] },
  {
    prompt: "Combine money.py and cart.py into cash.py.",
    steps: "money.py, cart.py",
    moved: ["round_total", "Coin", "pay"],
  },
  {
    prompt: "Move the functions of money to cash.py.",
    steps: "the functions from money",
    part: "Only its functions",
    moved: ["round_total"],
  },
  {
    prompt: "Move the classes from money into cash.py.",
    steps: "the classes from money",
    part: "Only its classes",
    moved: ["Coin"],
  },
])("$prompt", async ({ prompt, steps, part, moved }) => {
  const { w, run } = await refactor(prompt, `move ${steps} -> cash.py`, { answers: { "Which part": part } });
  expect(run.result.reason).toBe("completed");
  expect(definedIn(w.text("shop/cash.py"))).toEqual(moved);
});

test.each([
  {
    prompt: "Drop money.py: all of it goes to cart.py.",
    steps: "delete money.py\nmove * -> cart.py",
    to: "shop/cart.py",
  },
  { prompt: "What money.py has goes in the init file.", steps: "move money.py -> init", to: "shop/__init__.py" },
  {
    prompt: "Turn money.py in shop into a file called sums.py.",
    steps: "move money.py -> sums.py",
    to: "shop/sums.py",
  },
])("a file goes, with all that it has: $prompt", async ({ prompt, steps, to }) => {
  const files = { ...FILES, "old/sums.py": "", "lab/sums.py": "" };
  const answers = { "Which part": "All of its code" };
  const { w } = await refactor(prompt, steps, { files, answers });
  expect(w.exists("shop/money.py")).toBe(false);
  expect(definedIn(w.text(to))).toEqual(expect.arrayContaining(["round_total", "Coin"]));
  expect(w.sh("python3 -Bc 'from shop.cart import pay; print(pay())'")).toBe("1\n");
});

test("a word of the request may pick the definitions that move", async () => {
  const files = { "errors.py": "class Broken(Exception):\n    pass\n\n\nclass SlowWarning(Warning):\n    pass\n" };
  const { w } = await refactor(
    "Put the warnings of errors.py in notes.py.",
    "move warnings from errors.py -> notes.py",
    {
      files,
      answers: { "Which part": "Only SlowWarning" },
    },
  );
  expect(w.text("notes.py")).toBe("class SlowWarning(Warning):\n    pass\n");
});

test.each([
  { prompt: "Make sums.py in the shop folder, and move round_total there.", said: "shop/sums.py", to: "shop/sums.py" },
  { prompt: "Move round_total from shop.money to shop.tax.rates.", said: "rates", to: "shop/tax/rates.py" },
  { prompt: "round_total gehört nach /shop/tax/rates, nicht in money.py.", said: "rates.py", to: "shop/tax/rates.py" },
  { prompt: "Put round_total in a new tax/sums.py.", said: "new lib/tax/sums.py", to: "shop/tax/sums.py" },
  { prompt: "Put round_total in tools rates.py.", said: "rates.py", to: "tools/rates.py" },
  { prompt: "Put round_total in a new rates.py.", said: "new rates.py", to: "shop/rates.py" },
  { prompt: "Put round_total in shop.tax.", said: "tax", to: "shop/tax/__init__.py" },
  { prompt: "Put round_total in rates.py.", said: "rates.py", to: "tools/rates.py" },
])("the prompt's words settle the destination, or else the model does: $prompt", async ({ prompt, said, to }) => {
  const files = {
    ...FILES,
    "shop/tax/rates.py": "VAT = 20\n",
    "shop/tax/__init__.py": "",
    "tools/rates.py": "",
    "tools/shop.py": "",
  };
  const answers = { "Which file does the request mean": "tools/rates.py" };
  const { w } = await refactor(prompt, `move round_total -> ${said}`, { files, answers });
  expect(w.text(to)).toContain("def round_total");
});

test.each([
  "rename round_total -> round_total_helper",
  "rename round_total -> Till.round_total",
  "rename money.py -> coins.py",
  "move round_total -> helpers.py",
  "move round_total -> new money.py",
  "move round_total -> new round_total.py",
  "move cart.py -> money.py",
  "parameter round_total: verbose, default False",
  "parameter round_total: mode, default half-up",
])("a step that the request does not bear out changes nothing: %s", async (steps) => {
  const { run } = await refactor("Make round_total in money.py a method of Till, with the mode half-up.", steps);
  expect(run.result).toMatchObject({ reason: "no_progress", receipt: { files_changed: [] } });
});

test("a request that the model takes for no refactoring has no step of one carried out", async () => {
  const { run } = await refactor("cart.py should say hello.", "rename cart.py -> hello.py", {
    answers: { "What kind of change": "other" },
  });
  expect(run.result.receipt.files_changed).toEqual([]);
});

test.each([
  { where: "in source only", inSource: "(1, log=True)", inTest: "(2)" },
  { where: "in tests only", inSource: "(1)", inTest: "(2, log=True)" },
  { where: "in all calls", inSource: "(1, log=True)", inTest: "(2, log=True)" },
])("a parameter is added, and passed $where", async ({ where, inSource, inTest }) => {
  const steps = `parameter round_total: log, default false\npass round_total(log=True) ${where}`;
  const { w, run } = await refactor("Give round_total a log flag, and set it.", steps);
  expect(run.result.reason).toBe("completed");
  expect(w.text("shop/money.py")).toContain("def round_total(cents: int, log: bool = False)");
  expect(w.text("shop/cart.py")).toContain(`round_total${inSource}`);
  expect(w.text("tests/test_money.py")).toContain(`round_total${inTest}`);
});

test("a default that the steps leave out is asked for", async () => {
  const { w } = await refactor("Give round_total digits, 2 by default, and pass 3.", "pass round_total(digits=3)", {
    answers: { "default value of": "2" },
  });
  expect(w.text("shop/money.py")).toContain("def round_total(cents: int, digits: int = 2)");
  expect(w.text("shop/cart.py")).toContain("round_total(1, digits=3)");
});

test.each(["edit round_total: import logging", "import logging"])(
  "an import needs no code from the model: %s",
  async (step) => {
    const steps = `${step}\nparameter round_total: log, default False`;
    const { w, run } = await refactor("Import logging, and give round_total a log flag.", steps);
    expect(run.result).toMatchObject({ reason: "completed", receipt: { files_changed: ["shop/money.py"] } });
    expect(w.text("shop/money.py")).toMatch(/^import logging\n\ndef round_total/);
  },
);

test("tests that failed before a refactoring are reported, and not handed to the model", async () => {
  const files = {
    "package.json": '{ "type": "module", "scripts": { "test": "node --test" } }',
    "sum.js": "export const addUp = (a, b) => a - b;\n",
    "sum.test.js": `import assert from "node:assert";
import test from "node:test";
import { addUp } from "./sum.js";

test("adds", () => assert.equal(addUp(1, 1), 2));
`,
  };
  const { run } = await refactor("Give addUp a loud flag.", "parameter addUp: loud, default false", { files });
  expect(run.result).toMatchObject({ reason: "check_failed", detail: expect.stringContaining("as it did before") });
  expect(run.result.result).toContain("Added the parameter loud");
  expect(run.requests.flatMap(({ tools }) => tools)).toEqual([]);
});

test("calls pass the default too, if a step says so", async () => {
  const steps = "parameter round_total: log, default False\npass round_total(log=False) in all calls";
  const { w } = await refactor("Give round_total a log flag, and spell it out in each call.", steps);
  expect(w.text("shop/cart.py")).toContain("round_total(1, log=False)");
});

test.each([
  { step: "edit round_total: never go below zero", body: "max(0, cents)" },
  { step: "edit cart.py: use round_sum", body: "cents" },
  { step: "edit money.py: update the imports", body: "cents" },
])("after a refactoring, the model writes only what that has not done: $step", async ({ step, body }) => {
  const { w, run } = await refactor(
    "Call round_total round_sum in money.py and cart.py, and let it be 0 at least.",
    `rename round_total -> round_sum\n${step}`,
    {
      script: [fence("def round_sum(cents: int) -> int:\n    return max(0, cents)", "python")],
    },
  );
  expect(run.result.reason).toBe("completed");
  expect(w.text("shop/money.py")).toContain(`def round_sum(cents: int) -> int:\n    return ${body}\n`);
});

test.each(["move Till.count_up -> sums.py", "add function count_up -> sums.py"])(
  "a method leaves its class: %s",
  async (steps) => {
    const files = {
      "till.py":
        "class Till:\n    def count_up(self, n):\n        return n + 1\n\n\ntill = Till()\nprint(till.count_up(1))\n",
    };
    const { w } = await refactor("Make count_up of Till a function in sums.py.", steps, { files });
    expect(w.text("sums.py")).toBe("def count_up(n):\n    return n + 1\n");
    expect(w.sh("python3 -B till.py")).toBe("2\n");
  },
);

const declaring = (name) => `export class ${name} {\n  netWeight() {\n    return 1;\n  }\n}\n`;
const RIVAL = { "sack.js": declaring("Sack") };

test.each([
  { rival: RIVAL, said: "all", reason: "completed", use: "thing.grossWeight()" },
  { rival: RIVAL, said: "none", reason: "completed", use: "thing.netWeight()" },
  { rival: RIVAL, said: "some", reason: "no_progress", use: "thing.netWeight()" },
  { rival: {}, said: "some", reason: "completed", use: "thing.grossWeight()" },
])(
  "the model says which doubtful lines mean a method that has a namesake: $said, $reason",
  async ({ rival, said, ...wanted }) => {
    const files = {
      ...rival,
      "box.js": declaring("Box"),
      "ship.js": "export const weigh = (thing) => thing.netWeight();\n",
    };
    const { w, run } = await refactor("Rename netWeight of Box to grossWeight.", "rename netWeight -> grossWeight", {
      files,
      answers: { "How many of these lines": said },
    });
    expect(run.result.reason).toBe(wanted.reason);
    expect(w.text("ship.js")).toContain(wanted.use);
    if (wanted.reason !== "completed")
      expect(run.result.result).toMatch(/^Not done: these lines may or may not mean Box.netWeight.\nship.js:1: /);
  },
);

test("a refactoring that the tool refuses changes nothing, and the run is not complete", async () => {
  const { run } = await refactor("Rename round_total to Coin.", "rename round_total -> Coin");
  expect(run.result).toMatchObject({ reason: "no_progress", receipt: { files_changed: [] } });
  expect(run.result.result).toContain("Nothing was changed. Coin already means something else");
  expect(run.requests.flatMap(({ tools }) => tools)).toEqual([]);
});

test("a new name that no step has written keeps the run from being complete", async () => {
  const { run } = await refactor(
    "Rename round_total to round_sum, and add floor_sum.",
    "rename round_total -> round_sum",
  );
  expect(run.result.reason).toBe("no_progress");
});

test("functions of two files are grouped in a class, which then moves", async () => {
  const { w, run } = await refactor(
    "Put round_total and pay in a class Till in a new till.py",
    "group round_total, pay -> class Till\nmove Till -> new till.py",
  );
  expect(run.result.reason).toBe("completed");
  expect(w.sh(`python3 -Bc 'from shop.till import Till; print(Till.pay())'`)).toBe("1\n");
});

test.each([
  { form: "join_up(n, halves=True)", answers: { "is true": "cut_half" }, calls: "join_up(4, halves=False)" },
  { form: "join_up", answers: { "Whose implementation": "cut_half" }, calls: "join_up(4)" },
])("two functions are merged into $form, and the model says whose code goes where", async ({ form, ...given }) => {
  const code = "def add_half(n):\n    return n * 1.5\n\n\ndef cut_half(n):\n    return n / 2\n\n\nprint(add_half(4))\n";
  const { w } = await refactor(`Turn add_half and cut_half into ${form}`, `merge add_half, cut_half -> ${form}`, {
    files: { "sums.py": code },
    answers: given.answers,
  });
  expect(w.text("sums.py")).toContain(`print(${given.calls})`);
  expect(w.sh("python3 sums.py")).toBe(form === "join_up" ? "2.0\n" : "6.0\n");
});

test("a destination that the model has joined from the prompt's words is found", async () => {
  const { w } = await refactor("Move Coin to the shop cart file", "move Coin -> shop_cart.py");
  expect(definedIn(w.text("shop/cart.py"))).toEqual(["pay", "Coin"]);
});

test("a new class is added whole, and its method does not replace a function of that name", async () => {
  const w = guidedWorkspace(FILES);
  const till = "class Till:\n    def pay(self):\n        return 0";
  await w.run("Add a class Till to cart.py", () => fence(till, "python"), { answers: EDIT });
  expect(w.text("shop/cart.py")).toBe(`${FILES["shop/cart.py"]}\n\n${till}\n`);
});
