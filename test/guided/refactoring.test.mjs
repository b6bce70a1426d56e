import { expect, test } from "vitest";
import { ALL_DONE, EDIT, fence, guidedWorkspace, PART_LEFT } from "./support.mjs";

const FILES = {
  "shop/__init__.py": "from .money import round_total\n",
  "shop/money.py": "def round_total(cents: int) -> int:\n    return cents\n\n\nclass Coin:\n    pass\n",
  "shop/cart.py": "from shop.money import round_total\n\n\ndef pay():\n    return round_total(1)\n",
  "tests/test_money.py": "from shop.money import round_total\n\nround_total(2)\n",
};

async function refactor(prompt, step, answers, { files = FILES, script = [] } = {}) {
  const w = guidedWorkspace(files);
  const run = await w.run(prompt, script, { answers: { ...EDIT, "What kind of change": step, ...answers } });
  return { w, run };
}

test.each([
  "Rename round_total to round_sum.",
  "Benenne round_totl in round_sum um.",
  "The round total function is to be round_sum",
  "把round_total重命名为round_sum",
])("a definition is renamed with its uses: %s", async (prompt) => {
  const { w, run } = await refactor(prompt, "rename", { "new name of": "round_sum" });
  expect(run.result).toMatchObject({ reason: "completed", result: expect.stringContaining("Renamed round_total") });
  for (const path of Object.keys(FILES)) expect(w.text(path)).toBe(FILES[path].replaceAll("round_total", "round_sum"));
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test("the package may go on offering the old name", async () => {
  const answers = { "new name of": "round_sum", "public name": "Keep it as round_total" };
  const { w } = await refactor("Rename round_total to round_sum, but not for users.", "rename", answers);
  expect(w.text("shop/__init__.py")).toBe("from .money import round_sum as round_total\n");
});

test("a file and a parameter are renamed in one request", async () => {
  const { w, run } = await refactor("Call money.py cash, and the cents of round_total amount.", "rename", {
    "old name": ["money.py", "cents"],
    "new name of": ["cash.py", "amount"],
  });
  expect(run.result.reason).toBe("completed");
  expect(w.text("shop/cash.py")).toContain("def round_total(amount: int) -> int:\n    return amount");
  expect(w.text("shop/cart.py")).toContain("from shop.cash import");
});

test.each([
  {
    prompt: "Move money.py to cash.py, and pay attention.",
    answers: { "is the destination": "cash.py", "Which part": "All of its code" },
    to: "cash",
    moved: ["round_total", "Coin"],
  },
  {
    prompt: "Mets round_total et Coin dans all.py.",
    answers: { "to be moved to": "Coin" },
    to: "all",
    moved: ["round_total", "Coin"],
  },
  {
    prompt: "Move Coin to a new coins.py, and leave round_total.",
    answers: { "to be moved to": "Coin" },
    to: "coins",
    moved: ["Coin"],
  },
  {
    prompt: "Move the functions of money to sums.py.",
    answers: { "is the destination": "sums.py", "to be moved to": "money.py", "Which part": "Only its functions" },
    to: "sums",
    moved: ["round_total"],
  },
  {
    prompt: "Move the classes from money into cart.",
    answers: { "is the destination": "cart", "to be moved to": "money.py", "Which part": "Only its classes" },
    to: "cart",
    moved: ["pay", "Coin"],
  },
])("$prompt", async ({ prompt, answers, to, moved }) => {
  const { w, run } = await refactor(prompt, "move", answers);
  expect(run.result.reason).toBe("completed");
  expect(w.text(`shop/${to}.py`).match(/(?<=^(def|class) )\w+/gm)).toEqual(moved);
});

test("a parameter is added, and what is left over is asked for as code", async () => {
  const answers = {
    "name of the parameter": "log",
    "default value of": "False",
    "calls to pass for": "True",
    "Where are calls": "Everywhere except in tests",
    "Compare that": [PART_LEFT, ALL_DONE],
    "mention tests": "yes",
    "Which file must": "shop/money.py",
  };
  const prompt = "Import logging, and give round_total a log flag that the source sets.";
  const { w, run } = await refactor(prompt, ["parameter", "other"], answers, {
    script: [fence("import logging", "python")],
  });
  expect(run.result).toMatchObject({
    reason: "completed",
    receipt: { files_changed: ["shop/cart.py", "shop/money.py"] },
  });
  expect(w.text("shop/money.py")).toMatch(/^import logging\n\ndef round_total\(cents: int, log: bool = False\)/);
  expect(w.text("shop/cart.py")).toContain("round_total(1, log=True)");
});

test.each([
  { said: "all", reason: "completed", use: "thing.grossWeight()" },
  { said: "none", reason: "completed", use: "thing.netWeight()" },
  { said: "some", reason: "no_progress", use: "thing.netWeight()" },
])("the model says which doubtful lines mean the method: $said", async ({ said, reason, use }) => {
  const files = {
    "box.js": "export class Box {\n  netWeight() {\n    return 1;\n  }\n}\n",
    "ship.js": "export const weigh = (thing) => thing.netWeight();\n",
  };
  const answers = { "new name of": "grossWeight", "How many of these lines": said };
  const { w, run } = await refactor("Rename netWeight to grossWeight.", "rename", answers, { files });
  expect(run.result.reason).toBe(reason);
  expect(w.text("ship.js")).toContain(use);
});

test("a refactoring that the tool refuses changes nothing, and the run is not complete", async () => {
  const { run } = await refactor("Rename round_total to Coin.", "rename", {
    "old name": "round_total",
    "new name of": "Coin",
  });
  expect(run.result).toMatchObject({ reason: "no_progress", receipt: { files_changed: [] } });
  expect(run.requests.at(-1).raw).toContain("Nothing was changed.");
});

test.each([
  {
    prompt: "Rename round_total in money.py to round_sum.",
    step: "rename",
    path: "shop/money.py",
    has: "def round_sum",
  },
  {
    prompt: "Verschiebe round_total aus money nach sums.py.",
    step: "move",
    path: "shop/sums.py",
    has: "def round_total",
  },
])("a file that only says where a definition is stays: $prompt", async ({ prompt, step, path, has }) => {
  const answers = {
    "new name of": "round_sum",
    "is the destination": "sums.py",
    "What is to be moved": "money.py",
    "old name": "money.py",
  };
  const { w } = await refactor(prompt, step, answers);
  expect(w.text(path)).toContain(has);
  expect(w.text("shop/money.py")).toContain("class Coin");
});

test("a second file that the request names is moved too, though the model finds the request met", async () => {
  const { w, run } = await refactor("Combine money.py and cart.py into till.py.", "move", {
    "is the destination": "till.py",
    "What is to be moved": "money.py",
    "Which part": "All of its code",
  });
  expect(run.result.reason).toBe("completed");
  expect(w.text("shop/till.py").match(/(?<=^(def|class) )\w+/gm)).toEqual(["round_total", "Coin", "pay"]);
});

test.each([
  { mentionsTests: "yes", call: "round_total(2)" },
  { mentionsTests: "no", call: "round_total(2, log=True)" },
])(
  "tests are left out of a new argument only if the request speaks of them: $mentionsTests",
  async ({ mentionsTests, call }) => {
    const { w } = await refactor("Give round_total a log flag, False by default, and pass True.", "parameter", {
      "name of the parameter": "log",
      "default value of": "False",
      "Where are calls": "Everywhere except in tests",
      "mention tests": mentionsTests,
    });
    expect(w.text("tests/test_money.py")).toContain(call);
  },
);

test("a file that is only to be updated is not moved as well", async () => {
  const { w } = await refactor("Move money.py into till.py and update cart.py.", "move", {
    "is the destination": "till.py",
    "What is to be moved": "money.py",
    "Which part": "All of its code",
  });
  expect(w.text("shop/cart.py")).toContain("from shop.till import round_total");
});

test("a word of the request may pick the definitions that move", async () => {
  const files = { "errors.py": "class Broken(Exception):\n    pass\n\n\nclass SlowWarning(Warning):\n    pass\n" };
  const answers = { "is the destination": "notes.py", "Which part": "Only SlowWarning" };
  const { w } = await refactor("Put the warnings of errors.py in notes.py.", "move", answers, { files });
  expect(w.text("notes.py")).toBe("class SlowWarning(Warning):\n    pass\n");
});

test("a new name that no step has written keeps the run from being complete", async () => {
  const answers = { "new name of": "round_sum", "Which file must": "none" };
  const { run } = await refactor("Rename round_total to round_sum, and add floor_sum.", "rename", answers);
  expect(run.result.reason).toBe("no_progress");
});

test.each([
  { prompt: "Create a file sums.py in the shop folder, and move round_total there.", to: "shop/sums.py" },
  { prompt: "Move round_total from shop.money to shop.tax.rates.", to: "shop/tax/rates.py" },
  { prompt: "round_total gehört nach /shop/tax/rates, nicht in money.py.", to: "shop/tax/rates.py" },
  { prompt: "Put round_total in a new tax/sums.py.", to: "shop/tax/sums.py" },
])("a word that is a file's name by chance is no destination: $prompt", async ({ prompt, to }) => {
  const files = { ...FILES, "shop/tax/rates.py": "VAT = 20\n", "tools/shop.py": "", "tests/a.py": "" };
  const { w } = await refactor(
    prompt,
    "move",
    { "is the destination": "a", "to be moved to": "round_total" },
    { files },
  );
  expect(w.text(to)).toContain("def round_total");
});
