// Shell scripts.
import { resolve } from "node:path";
import type { Toolchain } from "./toolchain.ts";
import { alike, isOperand, narrowing } from "./words.ts";

export const shell: Toolchain = {
  programs: {
    ...alike("bash sh zsh dash source .", {
      follow({ args, cwd, isSubject }, walk) {
        const script = args.find(isOperand);
        if (script && !args.some((arg) => /^-\w*c/.test(arg))) walk.shellScript(resolve(cwd, script), cwd, isSubject);
      },
    }),
    "xvfb-run": { launches: true },
    bats: { selects: narrowing },
    shellcheck: { lints: true },
  },
  noise: /^timeout \d/,
  testNames: /^tests?\.sh$|^test[-_].*\.sh$|[.-](test|spec)\.sh$|\.bats$/,
  markers: { test: /^@test /, skip: /^skip\b/ },
};
