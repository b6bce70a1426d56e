// Small changes that the model was tempted to make as it copied a page's code. Only the embedded engine can tell them.
import { type Guide, measureOverlap, paragraphs } from "./guide.ts";
import type { Fault } from "./locate.ts";
import { withoutRemarks } from "./placements.ts";
import type { Variant } from "./slips.ts";
import { fenced, formatUnits, holds, listFileRows, type Row, splitUnits, type Unit } from "./units.ts";

/** Where each round starts. A departure takes two seconds on two cores, and the right one is often among the first. */
const ROUNDS = [0, 5, 16, 32, 48];
const INSTRUCTION = "The test is right. Change the code so that the test passes.";
const OPENING = ["Here is the fixed code:", ""];
/** New code may also begin in the line after a suspect one, such as an `else` or a closing bracket. */
const NEXT_LINE_SHARE = 0.5;

/** The likeliest first. Each `round`, from 0 to 3, gives the next ones. They are in the file of the page's first unit. */
export async function listDepartures(guide: Guide, fault: Fault, page: Unit[], round: number): Promise<Variant[]> {
  const [{ source }] = page as [Unit];
  const [fence = "", , closing = ""] = fenced("", source.path).split("\n");
  const code = listFileRows(source, page);
  const rows: Row[] = [...[...OPENING, fence].map((text) => ({ text })), ...code, { text: closing }];
  const weigh = (at: number): number => fault.weigh(source, rows[at]?.line ?? 0);
  const lines = rows.map(({ text }, at) => ({
    text,
    weight: weigh(at) || (text.trim() === "..." ? 0 : NEXT_LINE_SHARE * weigh(at - 1)),
  }));
  // A small model heeds what it has read last.
  const question = paragraphs(guide.task, fault.failure, formatUnits(page), fault.failure, INSTRUCTION);
  const [skip = 0, end = 0] = ROUNDS.slice(round);
  const departures = await guide.depart(question, { lines, skip, count: end - skip });

  return departures.flatMap((departure) => {
    const old = rows.slice(departure.row, departure.row + departure.dropped).map(({ text }) => text);
    const fresh = withoutRemarks(departure.lines, page);
    const { head, tail } = measureOverlap(old, fresh);
    const [from, count] = [departure.row + head, old.length - head - tail];
    const line = rows[from]?.line ?? (rows[from - 1]?.line ?? Infinity) + 1;
    const unit = [...page, ...splitUnits(source)].find(
      (each) => each.source === source && holds(each, line - Number(count === 0)),
    );
    // What was left out of the page is not the model's to drop.
    const isUnbroken = rows.slice(from, from + count).every((row, at) => row.line === line + at);
    return unit && isUnbroken ? { unit, line, count, lines: fresh.slice(head, fresh.length - tail) } : [];
  });
}
