import { call } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

/** Makes the calls in a new project. `changed` is each file that then differs, with its text, or null if it is gone. */
export async function refactored(files, ...inputs) {
  const w = workspace(files);
  w.commit();
  const run = await w.run(
    inputs.map((input) => call("refactor", input)),
    { flags: ["--no-check"] },
  );
  const paths = w.sh("git add -A && git diff --cached --name-only --no-renames").split("\n").filter(Boolean);
  const changed = Object.fromEntries(paths.map((path) => [path, w.exists(path) ? w.text(path) : null]));
  const facts = run.log.filter(({ event }) => event === "result").map(({ data }) => data?.refactor);
  return { w, changed, results: run.results, facts };
}
