// Keeps the session's knowledge of secrets fresh, and keeps placeholders from programs, which would take them for values.
import { resolve } from "node:path";
import type { Extension } from "../core/extension.ts";
import { PLACEHOLDER } from "../core/secrets.ts";
import type { State } from "../core/state.ts";
import type { Tool } from "../core/tool.ts";
import type { Scope } from "../tools/scope.ts";

const runsProgram = ({ kind, name }: Tool): boolean => kind === "execute" || name.startsWith("mcp__");

export function guardSecrets({ root, secrets, finder }: Scope, { conversation }: State): Extension {
  // A placeholder from before a resume may stand for a value that has another name now.
  const earlier = new Set(JSON.stringify(conversation).match(PLACEHOLDER));
  return {
    refresh: () => finder.beginTurn(),
    async beforeCall({ tool, input }) {
      await finder.refresh("top");
      const used =
        runsProgram(tool) &&
        JSON.stringify(input)
          .match(PLACEHOLDER)
          ?.find((each) => secrets.valueFor(each) ?? earlier.has(each));
      if (used)
        throw new Error(
          `Not run: ${used} stands for a secret that you are not shown, and a program would get those words, not the value. ` +
            'Use its variable, as in "$NAME" after `. ./.env`, or change its file with edit_file.',
        );
      return {};
    },
    async afterCall({ tool }, { data }) {
      await finder.follow((data?.changes ?? []).map(({ path }) => resolve(root, path)));
      // A command has had this done before its output was cut.
      if (runsProgram(tool) && !data?.command) await finder.refresh("near");
      return [];
    },
  };
}
