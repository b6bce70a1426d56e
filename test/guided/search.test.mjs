import { expect, test } from "vitest";
import { CHECK, DISCOVER, DISCOVERED, FILES, FIX_IT, MENDED, PRICES } from "./projects.mjs";
import { fence, guidedWorkspace, queriesOf } from "./support.mjs";

test("one corrected line is enough", async () => {
  const w = guidedWorkspace(FILES);
  await w.run(FIX_IT, [fence("return item.price * item.quantity; // not a sum")], { flags: CHECK });
  expect(w.text("lib/prices.js")).toBe(MENDED);
});

test.each([
  {
    agrees: "It is a correct fix",
    reason: "completed",
    text: MENDED,
    told: /found `return item.price \* item.quantity;`.*by trying/,
  },
  { agrees: "It is wrong, and passes only by chance", reason: "check_failed", text: PRICES, told: /did not pass/ },
])("a small change that passes in a fork is kept only if the model agrees: $agrees", async ({ agrees, ...wanted }) => {
  const w = guidedWorkspace(FILES);
  const run = await w.run(FIX_IT, () => "No idea.", { flags: CHECK, answers: { "Does that change fit": agrees } });
  expect(run.result).toMatchObject({ reason: wanted.reason, result: expect.stringMatching(wanted.told) });
  expect(w.text("lib/prices.js")).toBe(wanted.text);
});

test("a small change that mends the failing test and breaks another is not offered", async () => {
  const w = guidedWorkspace({
    "package.json": '{ "scripts": { "test": "node --test" } }',
    "fee.js": "exports.fee = (n) => {\n  return n + 3;\n};\n",
    "fee.test.js": `const { test } = require("node:test"), assert = require("assert"), { fee } = require("./fee");
test("one", () => assert.equal(fee(1), 4));
test("two", () => assert.equal(fee(2), 6));
`,
  });
  const run = await w.run(FIX_IT, () => "No idea.", { answers: { "Does that change fit": "It is a correct fix" } });
  expect(run.requests.map(({ raw }) => raw).join()).not.toContain("Does that change fit");
  expect(run.result).toMatchObject({ reason: "check_failed", receipt: { files_changed: [] } });
});

test.each([
  { test: "pay(8, 0) == 0", was: "if not rate:\n        rate = 10", now: "if rate is None:\n        rate = 10" },
  { test: "pay(8, 3) == 24", was: "rate = pick(hours)", now: "rate = pick(hours, rate)" },
])("a slip is undone with no code from the model: $now", async ({ test: claim, was, now }) => {
  const pay = (line) =>
    `from rates import pick\n\n\ndef pay(hours, rate=None):\n    ${line}\n    return hours * rate\n`;
  const w = guidedWorkspace({
    "rates.py": "pick = {}.get\n",
    "pay.py": pay(was),
    "test_pay.py": `from pay import pay\nassert ${claim}\nassert pay(1, 7) == 7\nassert pay(0, 2) == 0\n`,
  });
  const answers = { "Does that change fit": "It is a correct fix" };
  await w.run(FIX_IT, () => "No idea.", { flags: ["--check", "python3 -B test_pay.py"], answers });
  expect(w.text("pay.py")).toContain(now);
});

const SHARE = "def share(total, people):\n    each = total // people\n    return each\n";
const SHARE_TEST = { "test_share.py": "from share import share\nassert share(6, 2) == 3\nassert share(6, 0) == 99\n" };

test("loose new lines go where they make the test pass", async () => {
  const w = guidedWorkspace({ "share.py": SHARE, ...SHARE_TEST });
  await w.run(FIX_IT, [fence("if people == 0:  # nobody\n  return 99", "python")], {
    flags: ["--check", "python3 -B test_share.py"],
  });
  expect(w.text("share.py")).toBe(SHARE.replace("    each =", "    if people == 0:\n      return 99\n    each ="));
});

test("of two like lines, a corrected one replaces the one that mends the test", async () => {
  const text = "def fee(n):\n    if n < 0:\n        return n * 2\n    if n > 5:\n        return n * 2\n    return 1\n";
  const w = guidedWorkspace({
    "fee.py": text,
    "test_fee.py": "from fee import fee\nassert fee(-1) == -2\nassert fee(6) == 420\n",
  });
  await w.run(FIX_IT, [fence("return n * 70", "python")], { flags: ["--check", "python3 -B test_fee.py"] });
  expect(w.text("fee.py")).toBe(text.replace("2\n    return 1", "70\n    return 1"));
});

const handlers = Array.from({ length: 14 }, (_, n) => `function h${n}(x) {\n  const y = x + ${n};\n  return y;\n}\n`);

test.each(["npm test", "node --test run.test.js"])(
  "the code that only the failing test runs is shown first, though nothing names it: %s",
  async (check) => {
    const w = guidedWorkspace({
      "package.json": '{ "scripts": { "test": "node --test" } }',
      "steps.js": `${handlers.join("\n")}\nmodule.exports = [${handlers.map((_, n) => `h${n}`).join()}];\n`,
      "run.js": 'const all = require("./st" + "eps");\n\nexports.run = (n) => {\n  return all[n](0);\n};\n',
      "run.test.js": `const { test } = require("node:test"), assert = require("assert"), { run } = require("./run");
test("most", () => [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13].forEach((n) => assert.equal(run(n), n)));
test("odd one", () => assert.equal(run(12), 100));
`,
    });
    const run = await w.run(FIX_IT, [fence("const y = x + 100;")], { flags: ["--check", check] });
    expect(queriesOf(run)[0].match(/function h\d+/g)).toEqual(["function h12"]);
    expect(run.result.receipt).toMatchObject({ verdict: "verified", files_changed: ["steps.js"] });
  },
);

test("of lines that all ran, the one that changed lately is pointed out", async () => {
  const text = "def pay(hours):\n    rate = 10\n    extra = 0\n    return hours * rate + extra\n";
  const w = guidedWorkspace({ ...DISCOVERED, "pay.py": text });
  w.commit();
  w.write("pay.py", text.replace("extra = 0", "extra = 55"));
  const run = await w.run(FIX_IT, [fence("extra = 0", "python")], { flags: DISCOVER });
  expect(queriesOf(run)[0]).toContain("These lines are the likeliest:\nextra = 55\n\n");
  expect(w.text("pay.py")).toBe(text);
});

// Each loop rests now and then, so that it leaves the processor to the other tests.
test.each([
  {
    files: {
      "halve.py":
        "import time\ndef steps(n):\n    count = 0\n    while n > 1:\n        count += 1; count % 2000 or time.sleep(0.02)\n        n = n // 1\n    return count\n",
      "prove.py": "from halve import steps\nassert steps(8) == 3\n",
    },
    loop: "while n > 1:\ncount += 1; count % 2000 or time.sleep(0.02)\nn = n // 1",
    fix: "n = n // 2",
  },
  {
    files: {
      "halve.js":
        "exports.steps = (n) => {\n  let count = 0;\n  while (n > 1) {\n    if (++count % 2000 === 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);\n    n = n / 1;\n  }\n  return count;\n};\n",
      "prove.js": 'const assert = require("assert");\nassert.equal(require("./halve").steps(8), 3);\n',
    },
    loop: "while (n > 1) {\nif (++count % 2000 === 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);\nn = n / 1;",
    fix: "n = n / 2;",
  },
])(
  "a test that hangs is stopped, and the model is shown its loop: $fix",
  async ({ files, loop, fix }) => {
    const run = await guidedWorkspace(files).run("Irgendetwas hängt.", [fence(fix)]);
    expect(queriesOf(run)[0]).toContain(`It keeps running these lines:\n${loop}\n\n`);
    expect(run.result).toMatchObject({ reason: "completed", receipt: { files_changed: [Object.keys(files)[0]] } });
  },
  90_000,
);

const OPTIONS = Array.from(
  { length: 9 },
  (_, n) => `    if "o${n}" in options:\n        n = ${n}\n        text += str(n)\n`,
);
const LABEL = `def label(name, options):\n    assert name\n${"    name = name.strip()\n".repeat(7)}    text = name\n${OPTIONS.join("")}    return text\n`;
const LABELLED = {
  "label.py": LABEL,
  "test_label.py": `from label import label


def test_marks_urgent_ones():
    options = ["urgent"]

    assert label("a", []) == "a"

    assert label("a", options) == "a  !", label("a", options) + "  and no mark"


test_marks_urgent_ones()
`,
};
const LABEL_CHECK = ["--check", "python3 -B test_label.py"];

test("a question shows the test's set-up and its spaces, but no block of a long function that did not run", async () => {
  const w = guidedWorkspace(LABELLED);
  const run = await w.run(FIX_IT, [fence('if "urgent" in options:\n    text += "  !"', "python")], {
    flags: LABEL_CHECK,
  });
  const [question] = queriesOf(run);
  expect(question).toContain('def test_marks_urgent_ones():\n    options = ["urgent"]\n    assert label("a", options)');
  expect(question).toContain("a  and no mark");
  expect(question).toContain('    if "o3" in options:\n        ...\n    if "o4"');
  expect(run.result.reason).toBe("completed");
});

test("a question has no constant that only idle code uses, and has the wanted value though the test holds it", async () => {
  const w = guidedWorkspace({
    "label.py": `SPARE = 3\n\n\n${LABEL.replace("n = 3", "n = SPARE")}`,
    "test_label.py": 'from label import label\nassert label("a", []) == "a b", "\\n" + "a b"\n',
  });
  const [question] = queriesOf(await w.run(FIX_IT, [], { flags: [...LABEL_CHECK, "--max-turns", "3"] }));
  expect(question).toContain("def label(");
  expect(question).not.toContain("SPARE");
  expect(question).toContain("\na b\n");
});

test("of a function too long to show, the part that writes the wrong text is shown", async () => {
  const steps = Array.from({ length: 120 }, (_, n) => `    count = count + ${n}  # step ${n}\n`);
  const body = steps.toSpliced(90, 0, '    label = "<%d rows>" % count\n').join("");
  const w = guidedWorkspace({
    "show.py": `def show(count):\n${body}    return label\n`,
    "test_show.py": 'from show import show\nassert show(0) == "<4005 lines>", show(0)\n',
  });
  const run = await w.run(FIX_IT, [fence('label = "<%d lines>" % count', "python")], {
    flags: ["--check", "python3 -B test_show.py"],
  });
  expect(queriesOf(run)[0]).toContain('These lines are the likeliest:\nlabel = "<%d rows>" % count\n');
  expect(run.result.reason).toBe("completed");
});

test("of a function too long to show, suspect lines far apart are shown, each in its blocks", async () => {
  const steps = Array.from({ length: 120 }, (_, n) => `        count = count + ${n}  # step ${n}\n`);
  const quoted = (name) => `        ${name} = "<%d ${name}>" % count\n`;
  const body = steps.toSpliced(100, 0, quoted("rows")).toSpliced(30, 0, quoted("cells")).join("");
  const w = guidedWorkspace({
    "show.py": `def show(count):\n    if count == 0:\n${body}    return cells + rows\n`,
    "test_show.py": 'from show import show\nassert show(0) == "", show(0)\n',
  });
  const [question] = queriesOf(
    await w.run(FIX_IT, [], { flags: ["--check", "python3 -B test_show.py", "--max-turns", "3"] }),
  );
  expect(question).toMatch(/if count == 0:\n[^]*step 29\n +cells = [^]*\.\.\.\n[^]*step 99\n +rows = /);
});

test("a constructor that refuses its arguments is shown, though none of its lines ran", async () => {
  const w = guidedWorkspace({
    "size.py": "class Size:\n    def __init__(self, width, height):\n        self.area = width * height\n",
    "test_size.py": "from size import Size\nassert Size(3).area == 3\n",
  });
  await w.run(FIX_IT, [fence("def __init__(self, width, height=1):", "python")], {
    flags: ["--check", "python3 -B test_size.py"],
  });
  expect(w.text("size.py")).toContain("height=1):\n        self.area");
});

test("a pattern that the failing code uses can be corrected, though nothing names it", async () => {
  const w = guidedWorkspace({
    "steps.js": `const SPACE = /[ ]/;\n\nfunction split(text) {\n  return text.split(SPACE);\n}\nmodule.exports = [split];\n`,
    "run.js": 'exports.run = (text) => {\n  return require("./st" + "eps")[0](text);\n};\n',
    "run.test.js": `const { test } = require("node:test"), assert = require("assert"), { run } = require("./run");
test("tabs", () => assert.equal(run("a\\tb").length, 2));
`,
  });
  await w.run(FIX_IT, () => fence("const SPACE = /\\s/;"), { flags: ["--check", "node --test run.test.js"] });
  expect(w.text("steps.js")).toContain("const SPACE = /\\s/;");
});

test("a function that was shown in part is not replaced, though the test would pass", async () => {
  const w = guidedWorkspace(LABELLED);
  const short = 'def label(name, options):\n    return name + "  !" * len(options)';
  await w.run(FIX_IT, [fence(short, "python")], { flags: [...LABEL_CHECK, "--max-turns", "3"] });
  expect(w.text("label.py")).toContain(OPTIONS.join(""));
});

test("with a runner that heeds no test's name, the lines of the failing assertion still stand out", async () => {
  const runner = `let failed = 0, count = 0;
exports.test = (title, body) => body({ equal(got, wanted) {
  console.log(got === wanted ? "ok" : "not ok", ++count, title);
  if (got !== wanted) console.log("  ---\\n  stack: |-\\n" + new Error().stack + "\\n  ..."), failed++;
} });
process.on("exit", () => {
  console.log(\`1..\${count}\\n# tests \${count}\\n# pass \${count - failed}\\n# fail \${failed}\`);
  process.exitCode = Number(failed > 0);
});
`;
  const w = guidedWorkspace({
    "node_modules/tape/index.js": runner,
    "example/sign.js": 'var sign = require("../sign").sign;\nconsole.log(sign(1));\n',
    "sign.js": "module.exports = function (n) {\n  if (n > 0) {\n    return 1;\n  }\n  return n * 2;\n};\n",
    "test/sign.js": `var test = require("tape").test, sign = require("../sign");
test("above", function (t) {
  t.equal(sign(5), 1);
});
test("others", function (t) {
  t.equal(sign(7), 1);
  t.equal(sign(-5), -1);
});
`,
  });
  const run = await w.run(FIX_IT, [fence("return Math.sign(n);")], { flags: ["--check", "node test/sign.js"] });
  expect(queriesOf(run)[0]).toContain("These lines are the likeliest:\nreturn n * 2;\n");
  expect(queriesOf(run)[0]).not.toContain("example/sign.js");
  expect(run.result.reason).toBe("completed");
});

test("a runner that does not start is reported, and no code is blamed", async () => {
  const w = guidedWorkspace({ "share.py": SHARE, ...SHARE_TEST });
  const run = await w.run(FIX_IT, () => "No idea.", { flags: ["--check", "python3 -S -m pytest"] });
  expect(run.result).toMatchObject({ reason: "check_failed", detail: expect.stringContaining("No module named") });
  expect(queriesOf(run)).toEqual([]);
});

test.each([
  { listed: "Abacus2\n", isBug: false },
  { listed: "", isBug: true },
])("a package that is missing is no bug if a manifest lists it: $listed", async ({ listed, isBug }) => {
  const w = guidedWorkspace({ "share.py": `import abacus2\n${SHARE}`, "requirements.txt": listed, ...SHARE_TEST });
  const run = await w.run(FIX_IT, () => "No idea.", { flags: ["--check", "python3 -B test_share.py"] });
  expect(run.code).toBe(3);
  expect(run.stdout.includes("abacus2 is not installed.")).toBe(!isBug);
  expect(queriesOf(run).length > 0).toBe(isBug);
});

test("a change that names nothing but its failing check is a failure to mend", async () => {
  const w = guidedWorkspace({ "share.py": SHARE, ...SHARE_TEST });
  const check = "python3 -B test_share.py";
  const run = await w.run(`Get \`${check}\` to pass.`, [fence("if people == 0:\n    return 99", "python")], {
    answers: { "What kind of request": "edit", "Which command must pass": check },
  });
  expect(queriesOf(run)).toEqual([expect.stringContaining("This test fails")]);
  expect(run.result.reason).toBe("completed");
});

test("a prompt that names a test is not done if the model can't say what it asks for", async () => {
  const w = guidedWorkspace({ "share.py": SHARE, ...SHARE_TEST });
  const answers = { "What kind of request": "Sure!" };
  const run = await w.run("`python3 -B test_share.py` fails. Fix it.", ["All done."], { answers });
  expect(run.result).toMatchObject({ reason: "no_progress", receipt: { files_changed: [] } });
});
