// Reads the output of JavaScript's test runners.
import { parseRecord } from "../base/parse-record.ts";
import { isRecord } from "../base/text.ts";
import type { FailureText, Reader, Reading, ReportPlaces, Table } from "./toolchain.ts";
import { cutFailures, linesMatching, total } from "./words.ts";

const SCRIPT_NAME = /^\S+\.[cm]?[jt]sx?$|^\/.*\.[cm]?[jt]sx?$/;

/** node:test prints TAP, or else its own form of the same. Other runners' TAP is read too. */
const readNodeTest: Reader = (output) => {
  const totals = linesMatching(output, /^[#ℹ] (pass|fail|cancelled|skipped|skip|todo) +\d+$/gm);
  if (!totals.includes("pass")) return undefined;
  const tap = cutFailures(output, /^ *not ok \d+ (?:- )?(?!.*# (?:TODO|SKIP))(.*)/gm, /^ *(\.\.\.$|ok \d|# )/m);
  const listed = output.split("\n✖ failing tests:\n").slice(1).join("\n");
  const spec = cutFailures(listed, /^✖ (.*?)(?: \([\d.]+ms\))?$/gm, /^\S/m);
  // What a file printed as it failed to load comes before its result.
  const printedBy = (name: string): string => {
    const before = output.slice(0, output.indexOf(tap.length > 0 ? `# Subtest: ${name}` : `✖ ${name}`));
    return (before.split(/^(?:TAP version.*| {2}\.\.\.|[✔✖] .*)$/m).at(-1) ?? "").replace(/^# ?/gm, "");
  };
  const failures = [...tap, ...spec]
    .filter(({ text }) => !text.includes("failureType: 'subtestsFailed'"))
    .map(({ name, text }) =>
      SCRIPT_NAME.test(name)
        ? { name, text: printedBy(name), unloaded: true }
        : { name, text: text.replace(/^ *error: (\|-)?/m, "") },
    );
  const files = [...output.matchAll(/^(?:ok \d+ - |✔ )(.*?)(?: \([\d.]+ms\))?$/gm)];
  const scripts = files.filter(([, name = ""]) => SCRIPT_NAME.test(name)).length;
  return {
    passed: Math.max(0, total(totals, /pass +(\d+)/g) - scripts),
    failed: Math.max(
      0,
      total(totals, /(?:fail|cancelled) +(\d+)/g) - failures.filter((each) => "unloaded" in each).length,
    ),
    skipped: total(totals, /(?:skipped|skip|todo) +(\d+)/g),
    scripts: scripts || undefined,
    failures,
  };
};

const readCounts = (totals: string) => ({
  passed: total(totals, /(\d+) pass(?:ed|ing)/g),
  failed: total(totals, /(\d+) fail(?:ed|ing)/g),
  skipped: total(totals, /(\d+) (?:skipped|todo|pending)/g),
});

const listRecords = (list: unknown): Table[] => (Array.isArray(list) ? list.filter(isRecord) : []);
const listTexts = (...values: unknown[]): string[] => values.flat().filter((value) => typeof value === "string");

/** Jest's errors begin with a page of advice. */
const withoutAdvice = (text: string): string => text.split("Details:").at(-1) ?? "";

/**
 * The JSON reports that jest or vitest printed, or says that it wrote, unless some of its runs gave only `totals`. One
 * that was cut still has its counts. `between` joins the parts of a name, as the runner's prose does.
 */
function readJson(texts: string[], totals: string, between: string): Reading | undefined {
  if (texts.length < totals.split("\n").length) return undefined;
  const files = texts.flatMap((text) => listRecords(parseRecord(text)?.testResults));
  const failures = files.flatMap(({ name: file, status, message, assertionResults }): FailureText[] => {
    const failed = listRecords(assertionResults).filter((each) => each.status === "failed");
    if (status === "failed" && failed.length === 0)
      return [{ name: listTexts(file)[0], text: withoutAdvice(listTexts(message).join()), unloaded: true }];
    return failed.map(({ ancestorTitles, title, failureMessages }) => ({
      name: listTexts(file, ancestorTitles, title).join(between),
      text: listTexts(failureMessages).join("\n"),
    }));
  });
  const count = (kinds: string): number => total(texts.join(), new RegExp(`"num(?:${kinds})Tests":(\\d+)`, "g"));
  return { passed: count("Passed"), failed: count("Failed"), skipped: count("Pending|Todo"), failures };
}

const findJson = (printed: RegExp, written: RegExp, { uncut, read }: ReportPlaces): string[] => [
  ...(uncut.match(printed) ?? []),
  ...(uncut.match(written) ?? []).flatMap(read),
];

const readVitest: Reader = (output, sources) => {
  const totals = linesMatching(output, /^ +Tests {2}(\d+ \w+|no tests).*|^No test files found.*/gm);
  const texts = findJson(/^\{"numTotalTestSuites":.*/gm, /(?<=^JSON report written to ).+/gm, sources);
  const report = readJson(texts, totals, " > ");
  if (report || !totals) return report;
  const failures = cutFailures(output, /^ FAIL {2}(.*)/gm, /^⎯/m).map(({ name, text }) => ({
    name: name.replace(/ \[ .* \]$/, ""),
    text,
    unloaded: name.endsWith(" ]") || undefined,
  }));
  // Tests that fail alike share the text below the last of them.
  for (let at = failures.length - 2; at >= 0; at--) {
    const failure = failures[at];
    if (failure && !failure.text.trim()) failure.text = failures[at + 1]?.text ?? "";
  }
  return { ...readCounts(totals), failures };
};

const readJest: Reader = (output, sources) => {
  const totals = linesMatching(output, /^Tests: +\d+ \w+.*|^No tests found, exiting.*/gm);
  const texts = findJson(/^\{"numFailedTestSuites":.*/gm, /(?<=^Test results written to: ).+/gm, sources);
  const report = readJson(texts, totals, " › ");
  if (report || !totals) return report;
  const [first = ""] = output.split("\nSummary of all failing tests\n");
  const failures = cutFailures(first, /^FAIL +(.*?)(?: \([\d.]+ m?s\))?$/gm, /^(PASS |Test Suites:)/m).flatMap((file) =>
    cutFailures(file.text, /^ {2}● (?!Console$)(.*)/gm, /^ {2}● /m).map(({ name, text }) =>
      name === "Test suite failed to run"
        ? { name: file.name, text: withoutAdvice(text), unloaded: true }
        : { name: `${file.name} › ${name}`, text },
    ),
  );
  return { ...readCounts(totals), failures };
};

function readMochaJson(texts: string[]): Reading {
  const stats = texts.map((text) => text.split("}", 1)[0]).join();
  const count = (kind: string): number => total(stats, new RegExp(`"${kind}": (\\d+)`, "g"));
  const failures = texts
    .flatMap((text) => listRecords(parseRecord(text)?.failures))
    .map(({ fullTitle, err }) => ({
      name: listTexts(fullTitle)[0],
      text: (isRecord(err) && listTexts(err.stack, err.message)[0]) || "",
    }));
  return { passed: count("passes"), failed: count("failures"), skipped: count("pending"), failures };
}

const readMocha: Reader = (output, { uncut }) => {
  const crash = /^ Exception during run: /m.exec(output);
  if (crash) return { failures: [{ text: output.slice(crash.index + crash[0].length), unloaded: true }] };
  const start = output.search(/^ {2}\d+ passing \(\d/m);
  const texts = start < 0 && uncut.match(/^\{\n {2}"stats": \{\n {4}"suites": [^]*?(^\}|$(?!\n))/gm);
  if (start < 0) return texts ? readMochaJson(texts) : undefined;
  const failures = cutFailures(output.slice(start), /^ {2}\d+\) ((?:.*\n){0,12}?.*):$/gm, /^ {2}\d+ passing/m);
  return {
    ...readCounts(linesMatching(output, /^ {2}\d+ (passing|failing|pending)\b/gm)),
    failures: failures.map(({ name, text }) => ({ name: name.replace(/\n +/g, " "), text })),
  };
};

export const NODE_READERS = { "node:test": readNodeTest, vitest: readVitest, jest: readJest, mocha: readMocha };
