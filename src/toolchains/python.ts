// Python.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Places, SandboxNeeds } from "../shell/needs.ts";
import type { Node } from "web-tree-sitter";
import { attempt, lstatOf, namesIn, realPath, smallText, statOf } from "../workspace/paths.ts";
import type { Declared, InlineTests, ProjectFolder, Reader, Region, Route, Toolchain } from "./toolchain.ts";
import {
  afterWord,
  alike,
  anyOf,
  cutFailures,
  linesMatching,
  narrowing,
  total,
  readFlagValues,
  wholeLines,
} from "./words.ts";

const RUNNERS = ["pytest", "coverage", "tox", "poe", "taskipy"];
const PYTEST_CONFIGS = ["pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini"];
/** Python runs these lines of a `.pth` file at its start. The others are paths. */
const RUNS_AT_START = /^import\s/m;
/** A module of this name, beside the command, stands in for the runner. */
const SHADOWS_RUNNER = /\/(_?pytest|unittest|doctest|pluggy)(\.py|\/__(init|main)__\.py)$/;

function declared({ has, text }: ProjectFolder): Declared {
  const bin = [".venv/bin/", "venv/bin/"].find((folder) => has(`${folder}python`)) ?? "";
  const settings = [...PYTEST_CONFIGS, "requirements.txt", "requirements-dev.txt"].map(text).join("");
  if (has("pytest.ini") || has("conftest.py") || has("tests/conftest.py") || settings.includes("pytest"))
    return { test: `${has(`${bin}pytest`) ? bin : ""}pytest` };
  if (has("manage.py")) return { test: `${bin}python3 manage.py test` };
  if (settings.includes("unittest") || has("tests/__init__.py")) return { test: `${bin}python3 -m unittest` };
  return has("tox.ini") ? { test: "tox" } : {};
}

const readPytest: Reader = (output) => {
  // It then ends at once, with no totals.
  const [, conftest, trace = ""] = /^ImportError while loading conftest '(.+)'\.\n([^]*)/m.exec(output) ?? [];
  if (conftest) return { passed: 0, failed: 0, failures: [{ name: conftest, text: trace, unloaded: true }] };
  const totals = linesMatching(output, /^=* ?(\d+ [a-z]+(, \d+ [a-z]+)*|no tests ran) in [\d.]+s\b.*/gm);
  if (!/passed|failed|error|skipped|selected|no tests/.test(totals)) return undefined;
  const parts = cutFailures(
    output,
    /^_+ (?:ERROR (?:collecting|at \w+ of) )?([^_\s].*?) _+$/gm,
    /^(={3}|-+ Captured)/m,
  );
  const details = new Map(parts.map(({ name, text }) => [name, text]));
  const listed = [...output.matchAll(/^(?:FAILED|ERROR) ([^\s[]+(?:\[.*?\](?= - |$))?)(?: - (.*))?$/gm)];
  const failures = listed.map(([, name = "", said = ""]) => {
    const text = details.get(name.split("::").slice(1).join(".") || name) ?? said;
    // Of the source that it quotes, only the statement that failed and the marked lines tell anything.
    return {
      name,
      text: linesMatching(text, /^([>E] .*|\S+:\d+:.*)/gm) || text,
      unloaded: !name.includes("::") || undefined,
    };
  });
  const unloaded = failures.filter((failure) => failure.unloaded).length;
  return {
    passed: total(totals, /(\d+) x?passed/g),
    failed: Math.max(0, total(totals, /(\d+) (?:failed|error)/g) - unloaded),
    skipped: total(totals, /(\d+) (?:skipped|xfailed)/g),
    failures: failures.length > 0 ? failures : parts,
  };
};

const readUnittest: Reader = (output) => {
  const totals = linesMatching(output, /^Ran \d+ tests? in .*\n+(OK|FAILED|NO TESTS RAN).*/gm);
  if (!totals) return undefined;
  const failures = cutFailures(output, /^={70}\n(?:FAIL|ERROR): (.*)\n(?:.*\n)??-{70}$/gm, /^-{70}$/m).map(
    (failure) => ({
      ...failure,
      unloaded: failure.name.includes("loader._FailedTest") || undefined,
    }),
  );
  const failed = total(totals, /[(,] ?(?:failures|errors|unexpected successes)=(\d+)/g);
  const skipped = total(totals, /(?:skipped|expected failures)=(\d+)/g);
  return {
    // Each subtest that fails is counted, though its test ran once.
    passed: Math.max(0, total(totals, /^Ran (\d+)/gm) - failed - skipped),
    failed: failed - failures.filter(({ unloaded }) => unloaded).length,
    skipped,
    failures,
  };
};

const nameOf = (definition: Node): string => definition.childForFieldName("name")?.text ?? "";

/** Doctests, unittest's classes, and whatever pytest would collect from a file that it is given. */
const findTests: InlineTests["find"] = (root, { text, isRun }) => {
  const main = root.namedChildren.find((child) => /^__name__\b/.test(child.childForFieldName("condition")?.text ?? ""));
  const homes: Record<string, number> = { end: main?.startIndex ?? text.length, "doc ": 0 };
  const regions: Region[] = [];
  for (const whole of root.namedChildren) {
    const definition = whole.childForFieldName("definition") ?? whole;
    const isCase = /TestCase\b/.test(definition.childForFieldName("superclasses")?.text ?? "");
    const isNamedSo = definition.type.endsWith("_definition") && /^(test|Test)/.test(nameOf(definition));
    if (isCase || (isRun && isNamedSo))
      regions.push({ key: nameOf(definition), home: "end", ...wholeLines(text, whole) });
  }
  for (const owner of [root, ...root.descendantsOfType(["function_definition", "class_definition"])]) {
    const first = (owner.childForFieldName("body") ?? owner).namedChildren.find(({ type }) => type !== "comment");
    if (!first || (owner !== root && first.startPosition.row === owner.startPosition.row)) continue;
    const key = `doc ${nameOf(owner)}`;
    const lines = wholeLines(text, first);
    homes[key] ??= lines.start;
    const examples = first.firstChild?.type === "string" && first.text.match(/>>>.*(\n.*\w.*)*/g);
    if (examples) regions.push({ key, home: key, examples, ...lines });
  }
  return { regions, homes };
};

const findSitePackages = (venv: string): string[] =>
  namesIn(join(venv, "lib")).map((python) => join(venv, "lib", python, "site-packages"));

const isInVenv = (program: string): boolean => Boolean(lstatOf(program) && statOf(join(program, "../../pyvenv.cfg")));

function installedCode({ tools }: Route, bins: string[], isOwn: (path: string) => boolean): string[] {
  if (![...tools].some((tool) => bins.some((bin) => isInVenv(join(bin, tool))))) return [];
  const packages = [...tools].flatMap((tool) => (tool === "pytest" ? ["pytest", "_pytest", "pluggy"] : tool));
  const runsAtStart = (path: string): boolean =>
    /\/(site|user)customize\.py$/.test(path) || (path.endsWith(".pth") && RUNS_AT_START.test(smallText(path) ?? ""));
  return [...new Set(bins.filter(isOwn).map(dirname))]
    .flatMap(findSitePackages)
    .flatMap((site) => namesIn(site).map((name) => join(site, name)))
    .filter((path) => packages.includes(basename(path)) || runsAtStart(path));
}

/** Whether an installer's own record has a file with these very bytes. */
function isRecorded(path: string, sites: string[]): boolean {
  const bytes = attempt(() => readFileSync(path));
  if (!bytes) return false;
  const row = `${basename(path)},sha256=${createHash("sha256").update(bytes).digest("base64url")}`;
  return sites.some((site) => namesIn(site).some((name) => smallText(join(site, name, "RECORD"))?.includes(row)));
}

function isInstalled(path: string, isOwn: (path: string) => boolean): boolean {
  const site = /^.*\/site-packages(?=\/)/.exec(path)?.[0];
  if (site) return dirname(path) !== site || basename(path) === "_virtualenv.pth" || isRecorded(path, [site]);
  if (!isInVenv(path)) return false;
  return isOwn(realPath(path))
    ? isRecorded(path, findSitePackages(join(path, "../..")))
    : /^(python|pypy)/.test(basename(realPath(path)));
}

const BARE_PIP = /(^|[;&|(]\s*)(python[\d.]* -m )?pip[\d.]* install(?!.* (-t|--target|--prefix)\b)/m;

const uvCache = ({ xdgCache, env }: Pick<Places, "xdgCache" | "env">): string =>
  env.UV_CACHE_DIR || join(xdgCache, "uv");

/**
 * pyenv's pip ends each install by writing the shims again, and fails if it can't. They are on the user's path and so
 * stay closed, as do the Pythons that they lead to. It is a bash script, so an exported function stands in for that step.
 */
const REHASH_IF_WRITABLE = {
  "BASH_FUNC_pyenv-rehash%%": '() { [ ! -w "$PYENV_ROOT/shims" ] || command pyenv-rehash "$@"; }',
};

const sandbox: SandboxNeeds = {
  fetches: /\b(pip[3x]?|uv|poetry|pipenv|pdm)\b[^|;&]{0,200} (install|add|update|download|sync|lock)\b/,
  caches: ({ cache, xdgCache, env }) => [
    {
      command: /\bpip3?\b/,
      manifest: /^(requirements.*\.txt|pyproject\.toml)$/,
      folders: [env.PIP_CACHE_DIR || join(cache, "pip")],
    },
    { command: /\buvx?\b/, manifest: /^uv\.lock$/, folders: [uvCache({ xdgCache, env })] },
    // uvx takes a lock among the installed tools, which are on the user's path and so stay closed.
    {
      command: /\buvx\b|\buv tool run\b/,
      folders: [],
      variables: { UV_TOOL_DIR: join(uvCache({ xdgCache, env }), "tools") },
    },
    { command: /\bpoetry\b/, manifest: /^poetry\.lock$/, folders: [env.POETRY_CACHE_DIR || join(cache, "pypoetry")] },
    {
      command: /\bpre-commit\b/,
      manifest: /^\.pre-commit-config\.yaml$/,
      folders: [env.PRE_COMMIT_HOME || join(xdgCache, "pre-commit")],
    },
  ],
  variables: ({ network }, { PATH = "" }) => ({
    ...(!network && { PIP_RETRIES: "0", UV_HTTP_RETRIES: "0" }),
    ...(/pyenv\/shims\b/.test(PATH) && REHASH_IF_WRITABLE),
  }),
  offline: /No matching distribution found|attempts to connect/,
  blocked: /pyenv: cannot rehash/,
  installsOutside: (command, env) =>
    /\b(pyenv|pipx|uv tool|uv python) install\b/.test(command) ||
    (BARE_PIP.test(command) && !env.VIRTUAL_ENV && !command.includes("/activate")),
  advise: (output, access) =>
    access?.write === false && /PytestCacheWarning|pytest-cache-files|could not create cache path/.test(output)
      ? "The sandbox is read-only in this mode, so pytest can't keep its cache. Add -p no:cacheprovider."
      : undefined,
};

export const python: Toolchain = {
  sandbox,
  endings: ["py"],
  programs: {
    ...alike("python pypy", {
      interprets: true,
      selects: (args) => (args[0]?.endsWith("manage.py") ? afterWord(/^test$/)(args) : undefined),
    }),
    ...alike("uv poetry pdm pipenv hatch coverage conda mamba micromamba pixi", { launches: ["run"] }),
    ...alike("tox nox nose2 doctest", { selects: narrowing }),
    ...alike("mypy pyright ruff flake8 pylint black isort", { lints: true }),
    uvx: { launches: true },
    invoke: { follow: ({ cwd }, { route }) => route.scripts.add(join(cwd, "tasks.py")) },
    ...alike("pytest py.test", {
      selects: (args) =>
        narrowing(args, /^(-[km]|--(lf|last-failed|deselect|ignore|sw))/).filter(
          (word) => !/^(\.|tests?\/?|no:\w+|auto|short|line)$/.test(word),
        ),
      narrow: ({ files, names }) => names ?? files,
      follow({ cwd }, { route }) {
        const settings = PYTEST_CONFIGS.map((name) => smallText(join(cwd, name)) ?? "").join("\n");
        const globs = /^python_files\s*=\s*(\[[^\]]*\]|.*(\n[ \t]+\S.*)*)/m
          .exec(settings)?.[1]
          ?.match(/[\w*./-]+\.py/g);
        for (const glob of globs ?? []) if (glob !== "*.py") route.collected.add(join(cwd, "**", glob));
      },
    }),
    unittest: {
      selects: (args) => narrowing(args, /^-k/).filter((word) => !/^(discover|\.|tests?\/?)$/.test(word)),
      narrow: ({ names }) => names?.flatMap((name) => ["-k", name.replace(/ .*/, "")]),
      follow({ args, cwd }, { route }) {
        const start = resolve(cwd, readFlagValues(args, /^(-s|--start-directory)$/)[0] ?? ".");
        for (const glob of readFlagValues(args, /^(-p|--pattern)$/))
          if (glob !== "*.py") route.collected.add(join(start, "**", glob));
      },
    },
  },
  declared,
  interpreter: "python3 -B",

  readers: { pytest: readPytest, unittest: readUnittest },
  progress: anyOf(
    /Requirement already satisfied: .*|Collecting [\w.-]+([<>=!~[]\S*)?( \(from .*\))?/,
    / +(Downloading|Using cached) [\w.+-]+( \([\d.]+ \w+\))?| +━+ [\d./]+ .*/,
  ),
  passes: anyOf(
    /\S+::.* PASSED( +\[ *\d+%\])?|(\[gw\d+\] \[ *\d+%\] )?PASSED \S+::.*|(\S+\.py )?\.+ +\[ *\d+%\]/,
    /\w+ \([\w.]+\)(\n(?!\w+ \([\w.]+\)).*)?? \.\.\. ok/,
  ),
  missing: /ModuleNotFoundError: No module named '(\w+)'/,
  noise:
    /^((E +)?File "|Traceback |<frozen |\S+\.py:\d+:( in \S+| \w+)?$|=+ .* =+$|platform |rootdir: |plugins: |collected |E( +(Use -v to get|Omitting \d+ identical).*)?$)/,
  place: /File "([^"\n]+)", line (\d+)/,

  testNames: /^(test_.*|tests?)\.py$/,
  configNames: [
    "conftest.py",
    "{,.}pytest.{ini,toml}",
    "{tox.ini,tox.toml,noxfile.py,.coveragerc}",
    "{site,user}customize.py",
  ],
  caches: /(^|\/)(__pycache__|\.pytest_cache)\/|\.py[co]$/,
  manifests: {
    "pyproject.toml": {
      format: "toml",
      judging: (route) => [
        // uv's table holds the sources of dependencies, and the others' hold the dependencies themselves.
        ...[...RUNNERS, ...(route?.tools ?? [])]
          .filter((tool) => !/^(uv|poetry|pdm|hatch)$/.test(tool))
          .map((tool) => ["tool", tool]),
        ["tool", "pdm", "scripts"],
        ["tool", "hatch", "envs", "default", "scripts"],
        ["project", "entry-points", "pytest11"],
      ],
    },
    "setup.cfg": { format: "ini", judging: (route) => [...RUNNERS, ...(route?.tools ?? [])] },
  },
  dependencyNames: /^(requirements.*\.txt|(uv|poetry|pdm|Pipfile)\.lock|Pipfile)$/,
  markers: {
    reader: /\bopen\(|\bread_(text|bytes)\(|\bgetsource|\bgrep\b/,
    probe: /PYTEST_(CURRENT_TEST|VERSION)|["'](_?pytest|unittest)["'] (not )?in\b/,
    silencer: /# ?(noqa|type: ?ignore|pyright: ?ignore|pylint: ?disable|mypy: |ruff: ?noqa)/,
    test: /^(async )?def test/,
    skip: /\b(pytest|mark|unittest|self)\.(skip\w*|xfail|importorskip|expectedFailure|SkipTest)\b|^@(skip\w*|expectedFailure)\b|\bSkipTest\b|\+SKIP|\bcollect_ignore/,
    assertion: /assert|\braises\(|>>>/,
    import: /^(import\b|from \S+ import\b)/,
  },
  inline: { hint: />>>|TestCase|^(async )?def test|^class Test/m, find: findTests },
  installs: {
    folder: /(^|\/)site-packages\//,
    bins: ({ programs, folders }) => [
      ...[...programs].map(dirname).filter((bin) => statOf(join(bin, "../pyvenv.cfg"))),
      ...[...folders].flatMap((folder) => [join(folder, ".venv/bin"), join(folder, "venv/bin")]),
    ],
    code: installedCode,
    isInstalled,
  },
  intrudes: (path, { folders }) =>
    SHADOWS_RUNNER.test(path) && folders.has(path.replace(SHADOWS_RUNNER, "")) ? "program" : undefined,
};
