// Rust.
import { dirname, join } from "node:path";
import type { SandboxNeeds } from "../shell/needs.ts";
import type { Node } from "web-tree-sitter";
import type { InlineFindings, InlineTests, Reader, Table, Toolchain } from "./toolchain.ts";
import { afterWord, cutFailures, linesMatching, total, wholeLines } from "./words.ts";

const JUDGING_KEYS = [
  ["test"],
  ["lib", "test"],
  ["lib", "doctest"],
  ["lib", "harness"],
  ["package", "autotests"],
  ["profile", "test"],
  ["workspace", "default-members"],
  ["workspace", "exclude"],
];
const ONLY_FOR_TESTS = /^#!?\[\s*cfg\((all\()?\s*test\b/;
const MAKES_A_TEST = /^#\[\s*(\w+::)*(test|rstest|test_case|quickcheck)\b/;

const readCargoTest: Reader = (output) => {
  const totals = linesMatching(output, /^test result: .*/gm);
  const unbuilt = /^error: could not compile `(.*?)`/m.exec(output)?.[1];
  if (unbuilt) return { failures: [{ name: unbuilt, text: output.slice(output.search(/^error/m)), unloaded: true }] };
  if (!totals) return undefined;
  const failures = cutFailures(output, /^---- (.*) stdout ----$/gm, /^(failures:|stack backtrace:)/m);
  const names = [...output.matchAll(/^test (.*) \.\.\. FAILED$/gm)].map(([, name]) => ({ name, text: "" }));
  return {
    passed: total(totals, /(\d+) passed/g),
    failed: total(totals, /(\d+) failed/g),
    skipped: total(totals, /(\d+) ignored/g),
    // A doc example is named by its line, which any edit above it moves.
    failures: (failures.length > 0 ? failures : names).map(({ name, text }) => ({
      name: name?.replace(/ \(line \d+\)$/, ""),
      text,
    })),
  };
};

/** Test modules and functions, and the examples in doc comments. */
const findTests: InlineTests["find"] = (root, { path, text }) => {
  const found: Required<InlineFindings> = { regions: [], homes: { start: 0, "": text.length }, inclusions: [] };
  const folder = /(^|\/)(lib|main|mod)\.rs$/.test(path) ? dirname(path) : path.slice(0, -".rs".length);

  function noteExamples(comments: Node[], key: string, home: string): void {
    const lines = comments[0] && wholeLines(text, comments[0], comments.at(-1));
    const examples = lines && text.slice(lines.start, lines.end).match(/```[^]*?```/g);
    if (lines && examples) found.regions.push({ key, home, examples, ...lines });
  }

  function visit(list: Node, scope: string): void {
    noteExamples(
      list.namedChildren.filter((child) => child.type === "line_comment" && child.text.startsWith("//!")),
      `doc ${scope}`,
      "start",
    );
    let above: Node[] = [];
    for (const item of list.namedChildren) {
      if (item.type === "inner_attribute_item" && /^#!\[cfg\(.*\btest\b/.test(item.text))
        found.regions.push({ key: item.text, home: "start", ...wholeLines(text, item) });
      if (/^attribute_item$|comment$/.test(item.type)) {
        above.push(item);
        continue;
      }
      const name = (item.childForFieldName("name") ?? item.childForFieldName("type"))?.text ?? item.text;
      const key = `${scope}::${name}`;
      const attributes = above.filter(({ type }) => type === "attribute_item");
      const docs = above.filter((each) => each.text.startsWith("///"));
      above = [];
      const body = item.childForFieldName("body");
      // In an impl block, what is only for tests is a helper that needs that block.
      const isOnlyForTests =
        list.parent?.type !== "impl_item" && attributes.some((each) => ONLY_FOR_TESTS.test(each.text));
      if (isOnlyForTests || attributes.some((each) => MAKES_A_TEST.test(each.text))) {
        found.regions.push({ key, home: scope, ...wholeLines(text, attributes[0] ?? item, item) });
        continue;
      }
      found.homes[`doc ${key}`] ??= wholeLines(text, attributes[0] ?? item).start;
      noteExamples(docs, `doc ${key}`, `doc ${key}`);
      if (item.type === "mod_item" && !body)
        found.inclusions.push({
          declaration: `mod ${name};`,
          paths: [`${name}.rs`, `${name}/mod.rs`].map((file) => join(folder, file)),
        });
      if (body?.type !== "declaration_list") continue;
      found.homes[key] = body.endIndex - 1;
      visit(body, key);
    }
  }

  visit(root, "");
  return found;
};

const switchedOff = ({ bin }: Table): number =>
  Array.isArray(bin) ? bin.filter((target: Table) => target.test === false || target.harness === false).length : 0;

const sandbox: SandboxNeeds = {
  fetches: /\bcargo (add|build|check|fetch|install|update)\b/,
  caches({ home, env }) {
    const shared = ["registry", "git"].map((name) => join(env.CARGO_HOME || join(home, ".cargo"), name));
    return [{ command: /\bcargo\b/, manifest: /^Cargo\.toml$/, folders: [...shared, env.CARGO_TARGET_DIR ?? ""] }];
  },
  variables: ({ network }) => (network ? {} : { CARGO_NET_RETRY: "0" }),
  offline: /failed to lookup address/,
  installsOutside: (command) => /\bcargo install\b(?!.* --root)|\brustup (\w+ )?(install|add|update)\b/.test(command),
};

export const rust: Toolchain = {
  sandbox,
  endings: ["rs"],
  programs: {
    cargo: {
      configs: [".cargo/config.toml", ".cargo/config", "rust-toolchain.toml"],
      builds: true,
      selects: (args) =>
        afterWord(
          /^(t|test|nextest)$/,
          /^(-p|--(package|lib|bins?|doc|tests?|skip))\b/,
        )(args.filter((word) => word !== "run")),
    },
    rustc: { builds: true },
  },
  declared: ({ has }) => (has("Cargo.toml") ? { build: "cargo build", test: "cargo test" } : {}),

  readers: { "cargo test": readCargoTest },
  progress: / +(Compiling|Checking|Downloaded|Downloading|Fresh|Adding) [\w-]+ v\d\S*( \(.*\))?/,
  passes: /test .* \.\.\. ok/,
  noise: /^(Compiling |Finished |Running |note: run with|error: could not compile|warning: build failed)/,

  testNames: /^tests?\.rs$/,
  configNames: ["nextest.toml"],
  manifests: {
    "Cargo.toml": {
      format: "toml",
      judging: (_route, old, now) => (switchedOff(now) > switchedOff(old) ? [...JUDGING_KEYS, ["bin"]] : JUDGING_KEYS),
      members: [["workspace", "members"]],
    },
  },
  dependencyNames: /^Cargo\.lock$/,
  markers: {
    probe: /\bcfg!\((not\()?test\)|cfg\(not\(test\)\)/,
    silencer: /#!?\[(allow|expect)\(/,
    test: /#\[(\w+::)*(test|rstest)\b/,
    skip: /#\[ignore|```.*\b(ignore|no_run)/,
    assertion: /assert|#\[should_panic/,
    import: /^(pub )?use \S/,
  },
  inline: { hint: /#!?\[.*test|```|\bmod \w+;/, find: findTests },
};
