// What is said of the set-up at each start: mistakes, and one row each for what waits and what was passed over.
import { count, oneLine } from "../base/text.ts";
import type { Configuration } from "./bounds.ts";
import type { Grant } from "./settings/grants.ts";
import type { PassedOver } from "./source.ts";

/** More of one kind than this are counted, not named. */
const MOST_NAMED = 3;
const LONGEST_LIST = 110;

function tally(grants: readonly Grant[]): string {
  const kinds = [...new Set(grants.map(({ kind }) => kind))];
  return kinds.map((kind) => count(grants.filter((grant) => grant.kind === kind).length, kind)).join(", ");
}

function nameItems(items: readonly PassedOver[]): string[] {
  return [undefined, "hook", "server", "plugin"].flatMap((kind) => {
    const own = items.filter((item) => item.kind === kind);
    const names = [...new Set(own.map(({ name }) => (kind ? `the ${name} ${kind}` : name)))];
    return kind && names.length > MOST_NAMED ? count(own.length, kind) : names;
  });
}

export function startingNotices(configuration: Configuration): string[] {
  const { warnings, grants, passedOver } = configuration.settings;
  const waiting = grants.filter(({ standing }) => standing === "new");
  const missed = nameItems(passedOver.filter(({ matters }) => matters));
  return [
    ...warnings,
    ...(waiting.length > 0 ? [`Not in force until \`kerf trust\`, or with --trust: ${tally(waiting)}.`] : []),
    ...(missed.length > 0
      ? [`Passed over: ${oneLine(missed.join(", "), LONGEST_LIST)}. \`kerf doctor\` says why.`]
      : []),
  ];
}
