import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { catalog } from "./scripts/catalog.mjs";
import { constants } from "./scripts/constants.mjs";

// Most of a worker's code runs too briefly to repay what V8 would spend on optimising it. Only Node 20 has the budget.
const OPTIMISE_LESS = [
  "--no-turbo-inlining",
  ...(process.version.startsWith("v20.") ? ["--interrupt-budget=1000000"] : []),
];

export default defineConfig({
  define: { ...constants, PRICE_TABLES: JSON.stringify(catalog) },
  test: {
    include: ["test/**/*.test.mjs"],
    setupFiles: ["test/support/each-file.mjs"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Tests wait for processes as much as they compute.
    maxWorkers: availableParallelism() + 3,
    // So that each worker loads Kerf once.
    isolate: false,
    execArgv: [...OPTIMISE_LESS, "--expose-gc"],
    // So that a large buffer goes back to the system once it is freed: see test/support/memory.mjs.
    env: { MALLOC_MMAP_THRESHOLD_: "131072" },
    restoreMocks: true,
    // So that a run transforms only the files that have changed.
    experimental: { fsModuleCache: true },
  },
});
