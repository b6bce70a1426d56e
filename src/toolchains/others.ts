// Ecosystems of which Kerf knows only the names. Their tests are judged by the exit code.
import { join } from "node:path";
import type { SandboxNeeds } from "../shell/needs.ts";
import type { Toolchain } from "./toolchain.ts";
import { afterWord, alike, narrowing } from "./words.ts";

const sandbox: SandboxNeeds = {
  fetches: /\bcomposer (install|add|update|require)\b/,
  caches: ({ cache }) => [
    { command: /\bcomposer\b/, manifest: /^composer\.json$/, folders: [join(cache, "composer")] },
  ],
};

export const others: Toolchain = {
  sandbox,
  endings: ["cs", "php", "swift", "ex", "exs", "lua", "pl"],
  programs: {
    ...alike("perl php lua", { interprets: true }),
    ...alike("phpunit pest prove", { selects: narrowing }),
    ...alike("dotnet swift mix flutter dart stack cabal composer dune", { selects: afterWord(/^test$/) }),
  },
  declared: ({ has }) => (has("mix.exs") ? { test: "mix test" } : {}),
  testNames:
    /^tests?\.php$|^test[-_].*\.lua$|_(tests?|unittest)\.\w+$|_spec\.(lua|cr)$|[a-z\d]Tests?\.(cs|php|swift)$|\.(feature|t)$/,
  configNames: ["phpunit*.xml*"],
  markers: { test: /^\[(Fact|Theory|Test)\b|^test "|\bfunc(tion)? test/, assertion: /[aA]ssert/ },
};
