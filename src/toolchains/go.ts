// Go.
import { basename, dirname, join } from "node:path";
import type { SandboxNeeds } from "../shell/needs.ts";
import { parseRecord } from "../base/parse-record.ts";
import { isWithin } from "../workspace/paths.ts";
import type { FailureText, Reader, Toolchain } from "./toolchain.ts";
import { anyOf, cutFailures, narrowing, toAlternatives } from "./words.ts";

/** `go test -json` wraps each line of the usual output. */
const unwrapped = (output: string): string =>
  output.replace(/^\{"(?:Time|ImportPath|Action)".*\n?/gm, (line) => {
    const { Output } = parseRecord(line) ?? {};
    return typeof Output === "string" ? Output : "";
  });

/** With -v, a test's lines come after its start, and otherwise after its result. */
function findFailures(output: string): FailureText[] {
  const starts = cutFailures(output, /^=== (?:RUN|CONT|NAME) +(.*)/gm, /^ *--- /m);
  const printed = new Map<string, string>();
  for (const { name, text } of starts) printed.set(name, (printed.get(name) ?? "") + text);
  const failed = cutFailures(output, /^ *--- FAIL: (\S+).*/gm, /^(FAIL|ok {2}|=== | *--- )/m);
  return failed
    .filter(({ name }, at) => !failed[at + 1]?.name.startsWith(`${name}/`))
    .map(({ name, text }) => ({ name, text: (printed.get(name) ?? "") + text }));
}

const readGoTest: Reader = (printed) => {
  const output = unwrapped(printed);
  const packages = output.match(/^(ok {2}|FAIL|\? {3})\t\S+.*/gm);
  if (!packages) return undefined;
  const tests = findFailures(output);
  const errors = cutFailures(output, /^# (\S+).*/gm, /^(FAIL|ok {2}|\? {3})/m).map(({ text }) => text);
  const unbuilt = packages.flatMap((line) => /^FAIL\t(\S+) \[\w+ failed\]/.exec(line)?.[1] ?? []);
  const failures: FailureText[] = [
    ...tests,
    ...unbuilt.map((name) => ({ name, text: errors.join(""), unloaded: true })),
  ];
  // A panic outside any test, or a timeout, names only its package.
  const crashed = failures.length === 0 && packages.find((line) => line.startsWith("FAIL"));
  if (crashed)
    failures.push({ name: crashed.split("\t")[1], text: output.slice(Math.max(0, output.indexOf("panic: "))) });
  const counted = (result: string): number => output.split(`--- ${result}: `).length - 1;
  const hasCounts = output.includes("=== RUN") || packages.every((line) => /\[no test|\[\w+ failed/.test(line));
  return { ...(hasCounts && { passed: counted("PASS"), skipped: counted("SKIP") }), failed: tests.length, failures };
};

function selects(args: string[]): string[] {
  const selection = narrowing(args, /^--?(run|skip|short)\b/);
  // With no package named, it tests only the folder that it is in.
  return selection.length === 0 ? ["."] : selection.filter((word) => word !== "./...");
}

const sandbox: SandboxNeeds = {
  fetches: /\bgo (get|install|mod)\b/,
  caches: ({ home, cache, env }) => [
    {
      command: /\bgo (build|test|run|vet|mod|get|generate|list|tool|doc)\b/,
      manifest: /^go\.(mod|work)$/,
      folders: [
        env.GOCACHE || join(cache, "go-build"),
        join(env.GOPATH?.split(":")[0] || join(home, "go"), "pkg"),
        env.GOMODCACHE ?? "",
      ],
    },
    { command: /\bgolangci-lint\b/, manifest: /^\.golangci\./, folders: [join(cache, "golangci-lint")] },
  ],
  offline: /dial (tcp|udp)/,
  installsOutside: (command) => /(?<!GOBIN=\S* )\bgo install\b/.test(command),
};

export const go: Toolchain = {
  sandbox,
  endings: ["go"],
  programs: {
    go: {
      configs: ["go.work"],
      builds: true,
      everything: / \.\/\.\.\.(?= |$)/,
      narrow: ({ files, names }) =>
        files.length === 0
          ? undefined
          : [
              ...new Set(files.map((file) => `./${dirname(file)}`)),
              ...(names ? [`-run=^(${toAlternatives(names.map((name) => name.split("/")[0] ?? ""))})$`] : []),
            ],
      selects: (args) => (args[0] === "test" ? selects(args.slice(1)) : undefined),
    },
    gotestsum: { selects: narrowing },
    "golangci-lint": { lints: true },
    gofmt: { lints: true },
    staticcheck: { lints: true },
  },
  declared: ({ has }) => (has("go.mod") ? { build: "go build ./...", test: "go test ./..." } : {}),

  readers: { "go test": readGoTest },
  progress: /go: downloading \S+ v\S+/,
  passes: anyOf(
    /=== (RUN|PAUSE|CONT) .*(?=\n(=== | *--- PASS))| *--- PASS: .*|\? +\t\S+\t\[no test files\]/,
    /\{"Time":"[^"]*","Action":("(start|run|pause|cont)",|"pass",.*"Test":|"output",.*"Output":"(=== RUN.*\n.*"Output":")? *--- PASS).*/,
  ),
  noise: /^(exit status \d|goroutine \d|created by |\S+\.go:\d+ \+0x|(testing|runtime)\.|panic\()/,

  testNames: /_test\.go$/,
  dependencyNames: /^go\.(mod|sum)$/,
  markers: {
    reader: /\b(ReadFile|os\.Open|ParseFile)\(|^\/\/go:embed|\bgrep\b/,
    probe: /\btesting\.Testing\(|"-?test\.(v|run)"|HasSuffix\(os\.Args\[0\], "\.test"/,
    silencer: /\/\/ ?(nolint|lint:ignore)/,
    test: /^func (Test|Example|Fuzz)|\bt\.Run\(/,
    skip: /\b[tbf]\.Skip(f|Now)?\(|^\/\/go:build/,
    assertion: /assert|\brequire\.|\bt\.(Error|Fatal|Fail)/,
    import: /^(import\b|(\w+ )?"[\w./-]+"$)/,
  },
  // `go test ./...` passes over a folder that has a module of its own.
  intrudes: (path, _route, tests) =>
    basename(path) === "go.mod" && tests.some((test) => isWithin(dirname(path), test)) ? "config" : undefined,
};
