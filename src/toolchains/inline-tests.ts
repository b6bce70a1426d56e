// Tests that sit inside source files, and how to put one version's into another.
import { offload } from "../workspace/offload.ts";
import { findToolchain } from "./index.ts";
import type { InlineFindings, Region } from "./toolchain.ts";

/** One version of a source file. */
export interface MixedSource extends InlineFindings {
  text: string;
  /** Only its tests. Of documentation, only the examples. */
  tests: string;
}

/** Regions in order, with none inside another and no key twice. */
function settle(found: Region[]): Region[] {
  const regions: Region[] = [];
  const uses = new Map<string, number>();
  for (const region of found.toSorted((a, b) => a.start - b.start)) {
    if (region.start < (regions.at(-1)?.end ?? 0)) continue;
    uses.set(region.key, (uses.get(region.key) ?? 0) + 1);
    regions.push({ ...region, key: `${region.key}\0${uses.get(region.key)}` });
  }
  return regions;
}

/** Reads versions of one file. Undefined if none of them can hold a test. Rejects if one can't be parsed in time. */
export async function findInlineTests<const Texts extends string[]>(
  path: string,
  texts: Texts,
  isRun: boolean,
  signal: AbortSignal,
): Promise<{ [At in keyof Texts]: MixedSource } | undefined> {
  const hint = findToolchain(path)?.inline?.hint;
  if (!texts.some((text) => hint?.test(text))) return undefined;
  const versions = texts.map(async (text): Promise<MixedSource> => {
    const found = await offload("parseInlineTests", { path, text, isRun }, signal);
    if (!found) throw new Error(`${path} could not be parsed`);
    const regions = settle(found.regions);
    const parts = regions.flatMap(({ examples, start, end }) => examples ?? text.slice(start, end));
    return { ...found, regions, text, tests: parts.map((part) => part.trim()).join("\n") };
  });
  return (await Promise.all(versions)) as { [At in keyof Texts]: MixedSource };
}

/** Each line keeps its number. */
export const withoutTests = ({ text, regions }: MixedSource): string =>
  regions.reduceRight(
    (rest, { start, end }) => rest.slice(0, start) + rest.slice(start, end).replace(/[^\n]/g, "") + rest.slice(end),
    text,
  );

/** The code of `source`, with the tests of `donor`. */
export function transplantTests(source: MixedSource, donor: MixedSource): string {
  const left = new Map(donor.regions.map((region) => [region.key, region]));
  const textOf = (region?: Region): string =>
    region ? `${donor.text.slice(region.start, region.end).trimEnd()}\n` : "";
  const edits = source.regions.flatMap(({ key, start, end, examples }) => {
    const given = left.get(key);
    left.delete(key);
    // An item may have to be documented, so documentation stays where the donor has none.
    return !given && examples ? [] : { start, end, text: textOf(given) };
  });
  for (const region of left.values()) {
    const start = source.homes[region.home] ?? (region.examples ? undefined : source.text.length);
    if (start === undefined || edits.some((edit) => edit.start < start && start < edit.end)) continue;
    edits.push({
      start,
      end: start,
      text: `${start > 0 && source.text[start - 1] !== "\n" ? "\n" : ""}${textOf(region)}`,
    });
  }
  return edits
    .sort((a, b) => a.start - b.start || a.end - b.end)
    .reduceRight((text, edit) => text.slice(0, edit.start) + edit.text + text.slice(edit.end), source.text);
}
