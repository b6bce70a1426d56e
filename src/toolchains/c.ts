// C and C++.
import { join } from "node:path";
import type { SandboxNeeds } from "../shell/needs.ts";
import { isDeepStrictEqual } from "node:util";
import { stemOf } from "../workspace/paths.ts";
import type { Manifest, Toolchain } from "./toolchain.ts";
import { afterWord, alike, narrowing } from "./words.ts";

const BUILD_FILE: Manifest = {
  format: "lines",
  switches: /skip|DISABLED|WILL_FAIL|enable_testing/,
  declares: /^\s*(add_test|test)\s*\(/,
};

const withoutLibraries = (script: string): string =>
  script
    .replace(/^(LD)?LIBS\s*[+:?]?=.*/gm, "")
    .replace(/^.*(\b(g?cc|clang|CC|CXX|LDFLAGS)\b|\b[gc]\+\+).*/gm, (line) =>
      line.replace(/ -l[\w+-]+| -pthread/g, ""),
    );

/** Whether all that a script has gained is the names of these new files, rules that make their objects, or libraries to link. */
function onlyBuildsMore(before: string, after: string, created: readonly string[]): boolean {
  const stems = new Set(created.map(stemOf));
  const isNewFile = (word: string): boolean => /^[\w./$(){}-]+\.\w+$/.test(word) && stems.has(stemOf(word));
  const lines = (text: string): string[] =>
    withoutLibraries(text)
      .replace(/\\\r?\n/g, " ")
      .replace(/^(\S+\.o):.*\n(\t.*\n?)*/gm, (rule, target: string) => (isNewFile(target) ? "" : rule))
      .split("\n")
      .map((line) => line.split(/\s+/).filter((word, at) => word && (at === 0 || !isNewFile(word))))
      .map((words) => words.join(" "))
      .filter(Boolean);
  // In the place of a command, a new file would be run and not built.
  const starts = [...after.matchAll(/(?:^\t|[;&|]\s*|\b(?:ba)?sh\s+)[@-]?(\S+)/gm)].map(([, word = ""]) => word);
  const hasGained = stems.size > 0 || withoutLibraries(after) !== after;
  return hasGained && !starts.some(isNewFile) && isDeepStrictEqual(lines(before), lines(after));
}

const sandbox: SandboxNeeds = {
  caches: ({ cache, env }) => [
    { command: /\bccache\b/, manifest: /^ccache\.conf$/, folders: [env.CCACHE_DIR || join(cache, "ccache")] },
  ],
};

export const c: Toolchain = {
  sandbox,
  endings: ["c", "h", "cc", "cpp", "hpp"],
  programs: {
    ...alike("cmake cc gcc c++ g++ clang clang++", { builds: true }),
    ...alike("ninja meson zig bazel", { builds: true, selects: afterWord(/^test$/) }),
    ctest: { selects: (args) => narrowing(args, /^-[RELI]$/) },
  },
  declared: ({ has }) => (has("CMakeLists.txt") ? { build: "cmake -B build && cmake --build build" } : {}),
  testNames: /^test[-_].*\.(c|cc|cpp)$/,
  manifests: { "CMakeLists.txt": BUILD_FILE, "meson.build": BUILD_FILE },
  markers: {
    test: /^TEST(_[FP]|_CASE)?\(/,
    skip: /\bGTEST_SKIP|\bDISABLED_/,
    assertion: /assert|(EXPECT|ASSERT)_/,
    import: /^#include\b/,
  },
  onlyBuildsMore,
};
