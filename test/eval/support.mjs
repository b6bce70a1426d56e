import { readFileSync } from "node:fs";
import { join } from "node:path";
import { workspace } from "../support/workspace.mjs";

/** A task that passes once `out.txt` says "right". */
export const task = (name, more = {}) => {
  const files = {
    "instruction.md": `Do ${name}.`,
    "environment/start.txt": "start\n",
    "tests/test.sh": "grep -qx right out.txt # SECRET-CHECK\n",
    "solution/solve.sh": "echo right >out.txt # SECRET-SOLUTION\n",
    ...more,
  };
  const present = Object.entries(files).filter(([, content]) => content !== undefined);
  return Object.fromEntries(present.map(([path, content]) => [`suite/${name}/${path}`, content]));
};

export const question = (name) =>
  task(name, {
    "tests/test.sh": undefined,
    "environment/src/port.txt": "port 7412\n",
    "task.toml": "[answer]\nmatches = ['\\b7412\\b']\ncites = ['src/port.txt']\n",
  });

/** A workspace with these tasks in `suite`. `evaluate` runs them into `out`, and adds the stored `result`. */
export function suiteOf(...tasks) {
  const w = workspace({ "../tmp/.keep": "", ...Object.assign({}, ...tasks) });
  w.temp = w.env.TMPDIR = join(w.top, "tmp");
  w.shareCodeCache();
  w.evaluate = async (flags, script, { out = "out", ...options } = {}) => {
    const run = await w.kerf(["eval", "suite", "--out", out, ...flags], script, options);
    const stored = () => JSON.parse(readFileSync(w.path(`${out}/result.json`), "utf8"));
    return Object.defineProperty(run, "result", { get: stored });
  };
  return w;
}

export const verdicts = ({ result }) => result.runs.map(({ task: name, passed }) => [name, passed]);
