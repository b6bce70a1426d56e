// What the benchmarks share.
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const KERF = fileURLToPath(new URL("../dist/kerf.cjs", import.meta.url));

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** All that Kerf's process gets: a home under `top`, and the scripted model at `url`. */
export const makeEnvironment = (top, url) => ({
  PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
  HOME: join(top, "home"),
  LANG: "C.UTF-8",
  ANTHROPIC_API_KEY: "dummy-anthropic-key",
  ANTHROPIC_BASE_URL: url,
});
