import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { catalog } from "./scripts/catalog.mjs";
import { constants } from "./scripts/constants.mjs";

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
    // A spawn takes longer the more memory its worker holds. With these, large buffers go back to the system.
    execArgv: ["--expose-gc"],
    env: { MALLOC_MMAP_THRESHOLD_: "131072" },
    restoreMocks: true,
    // So that a run transforms only the files that have changed.
    experimental: { fsModuleCache: true },
  },
});
