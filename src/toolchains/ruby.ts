// Ruby.
import { join } from "node:path";
import type { Reader, Toolchain } from "./toolchain.ts";
import { afterWord, alike, cutFailures, linesMatching, narrowing, total } from "./words.ts";

const readMinitest: Reader = (output) => {
  const totals = linesMatching(output, /^\d+ runs, \d+ assertions, .*/gm);
  if (!totals) return undefined;
  const failed = total(totals, /(\d+) (?:failures|errors)/g);
  const skipped = total(totals, /(\d+) skips/g);
  const failures = cutFailures(output, /^(?: +\d+\) )?(?:Failure|Error):\n(.+?)(?= \[.*\]:$|:$)/gm, /^\d+ runs, /m);
  return { passed: total(totals, /^(\d+)/gm) - failed - skipped, failed, skipped, failures };
};

const readRspec: Reader = (output) => {
  const totals = linesMatching(output, /^\d+ examples?, \d+ failures?.*/gm);
  if (!totals) return undefined;
  const failed = total(totals, /(\d+) failure/g);
  const skipped = total(totals, /(\d+) pending/g);
  const unloaded = cutFailures(output, /^An error occurred while loading (.*)\.$/gm, /^(No examples|Finished in)/m);
  const failures = cutFailures(output.split("\nFailures:\n")[1] ?? "", /^ {2}\d+\) (.*)/gm, /^Finished in/m);
  return {
    passed: total(totals, /^(\d+)/gm) - failed - skipped,
    failed,
    skipped,
    failures: [...failures, ...unloaded.map((failure) => ({ ...failure, unloaded: true }))],
  };
};

export const ruby: Toolchain = {
  endings: ["rb"],
  sandbox: { fetches: /\b(gem|bundle) (install|add|update)\b/ },
  programs: {
    ruby: { interprets: true },
    bundle: { launches: ["exec"] },
    rspec: { selects: (args) => narrowing(args, /^(-[et]|--(example|tag|only-failures))/) },
    ...alike("rake rails", {
      selects: afterWord(/^(test|spec)$/),
      follow: ({ cwd }, { route }) => route.scripts.add(join(cwd, "Rakefile")),
    }),
    rubocop: { lints: true },
  },
  declared({ has, text }) {
    const bundled = has("Gemfile") ? "bundle exec " : "";
    if (has(".rspec") || has("spec/spec_helper.rb")) return { test: `${bundled}rspec` };
    return /TestTask|Rails\.application/.test(text("Rakefile")) ? { test: `${bundled}rake test` } : {};
  },
  interpreter: "ruby",

  readers: { minitest: readMinitest, rspec: readRspec },
  progress: /(Fetching|Installing|Using) [\w-]+ \d+\.[\w.]+/,
  passes: /\S+#test_.* = [\d.]+ s = \./,
  noise: /^((# |from )?\S+\.rb:\d+:in [`'][^:]*$|\[\S+\.rb:\d+\]:$)/,

  testNames: /^tests?\.rb$|^test[-_].*\.rb$|_spec\.rb$/,
  configNames: [".rspec*"],
  dependencyNames: /^Gemfile(\.lock)?$/,
  markers: {
    framework: /^require ["']minitest\/autorun|^RSpec\.describe/,
    probe: /defined\?\(? ?(RSpec|Minitest)|\benv\.test\?/,
    silencer: /rubocop:(disable|todo)/,
    test: /^(def test_|x?(it|test|specify)[ (]["'])/,
    skip: /^(skip|pending|xit|xdescribe|xcontext|fit|fdescribe)\b/,
    assertion: /assert|refute|\bexpect\s*[({]|\.must_/,
    import: /^require/,
  },
};
