// How fast models read and write, side by side: node scripts/bench-local.mjs ROUNDS MODEL... See docs/figures.md.
import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { join } from "node:path";
import { compileFunction } from "node:vm";
import { build } from "esbuild";
import { common, outdir, separateLibraries } from "./bundling.mjs";

const CODE = `def merge_ranges(ranges):
    ordered = sorted(ranges, key=lambda pair: pair[0])
    merged = []
    for start, end in ordered:
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], min(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


def covered_length(ranges):
    total = 0
    for start, end in merge_ranges(ranges):
        total += end - start
    return total


def gaps_between(ranges):
    merged = merge_ranges(ranges)
    return [(left[1], right[0]) for left, right in zip(merged, merged[1:])]
`;
const FILE = `\`\`\`python\n${CODE}\`\`\`\n\nmerge_ranges([(1, 5), (2, 9)]) gives [(1, 5)], and should give [(1, 9)].\n\n`;
const EDIT = { text: `${FILE}Reply with only the corrected file, in a code fence.`, tokens: 128 };
const PROSE = { text: `${FILE}Explain the cause at length, in words and with no code.`, tokens: 48 };

/** The command's own way of opening a model, which the library does not export. */
async function loadKerf() {
  const contents = `export { chooseModel } from "./src/models/choose.ts";
    export { readEnvironment } from "./src/config/environment.ts";`;
  const stdin = { contents, resolveDir: common.absWorkingDir };
  const { outputFiles } = await build({ ...common, stdin, plugins: [separateLibraries] });
  const module = { exports: {} };
  compileFunction(outputFiles[0].text, ["module", "require", "__filename"])(
    module,
    createRequire(join(outdir, "main.cjs")),
    join(outdir, "main.cjs"),
  );
  return module.exports;
}

async function speedsOf(model, system, { text, tokens }) {
  const messages = [{ role: "user", blocks: [{ type: "text", text }] }];
  const request = { system, tools: [], messages, maxOutputTokens: tokens, effort: "none", cacheKey: system };
  const startedAt = performance.now();
  let firstAt;
  const onDelta = () => (firstAt ??= performance.now());
  const reply = await model.complete(request, { signal: new AbortController().signal, onDelta });
  if (reply.failure) throw new Error(reply.message);
  return {
    read: (1000 * reply.usage.input_tokens) / (firstAt - startedAt),
    write: (1000 * (reply.usage.output_tokens - 1)) / (performance.now() - firstAt),
  };
}

const [rounds, ...names] = process.argv.slice(2);
if (!(Number(rounds) > 0) || names.length === 0) throw new Error("Usage: bench-local.mjs ROUNDS MODEL...");
const { chooseModel, readEnvironment } = await loadKerf();
const choice = { env: readEnvironment(process.env), settings: { endpoints: {}, models: {}, env: {} }, warn() {} };

const entrants = [];
for (const name of names) {
  const startedAt = performance.now();
  const { model } = await chooseModel(name, choice);
  entrants.push({ name, model, loadSeconds: (performance.now() - startedAt) / 1000, rounds: [] });
}
// The models take turns, so that a busy spell falls on all of them.
for (let round = 0; round < Number(rounds); round++) {
  for (const entrant of entrants) {
    // No cache has this beginning.
    const system = `${randomUUID()} You fix code.`;
    const edit = await speedsOf(entrant.model, system, EDIT);
    const prose = await speedsOf(entrant.model, system, PROSE);
    entrant.rounds.push({ reads: edit.read, "writes an edit": edit.write, "writes prose": prose.write });
  }
}
for (const { name, model, loadSeconds, rounds: results } of entrants) {
  console.log(`${name}\n  loads in ${loadSeconds.toFixed(1)} s`);
  for (const what of Object.keys(results[0]))
    console.log(`  ${what}, tokens a second: ${results.map((result) => result[what].toFixed(1)).join(", ")}`);
  await model.close?.();
}
