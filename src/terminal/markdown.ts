// Markdown a line at a time: each finished line is laid out once, so a long reply costs no more a frame than a short one.
import { Markdown, type MarkdownTheme, setCapabilities } from "@earendil-works/pi-tui";
import { Highlighter } from "./highlight.ts";
import { blue, bold, clean, cyan, dim, italic, struck, underline, unpainted, wrap } from "./style.ts";

// A link shows its address, so that its text can't disguise it.
setCapabilities({ images: null, trueColor: false, hyperlinks: false });

const THEME: MarkdownTheme = {
  heading: bold,
  link: blue,
  linkUrl: dim,
  code: cyan,
  codeBlock: unpainted,
  codeBlockBorder: dim,
  quote: unpainted,
  quoteBorder: dim,
  hr: dim,
  listBullet: dim,
  bold,
  italic,
  strikethrough: struck,
  underline,
};
const FENCE = /^( *)(`{3,}(?!.*`)|~{3,}) *([\w+#-]*)/;
/** An unfinished line of more rows than this has its start printed. */
const MOST_LIVE_ROWS = 6;
const MOST_TABLE_ROWS = 200;
/** Longer text is shown as it was written. */
const LONGEST_MARKED_LINE = 8000;
const LONGEST_MARKED_TABLE = 64_000;

function laidOut(source: string, width: number): string[] {
  const options = { renderLatex: false, preserveOrderedListMarkers: true };
  try {
    const rows =
      source.length > LONGEST_MARKED_TABLE ? [] : new Markdown(source, 0, 0, THEME, undefined, options).render(width);
    const trimmed = rows.map((row) => row.trimEnd());
    while (trimmed.at(-1) === "") trimmed.pop();
    if (trimmed.length > 0) return trimmed;
  } catch {
    // What can't be laid out is shown as it was written.
  }
  return wrap(source, width);
}

interface Fence {
  mark: string;
  indent: number;
  language: string;
}

function openedBy(line: string): Fence | undefined {
  const [, indent = "", mark, language = ""] = FENCE.exec(line) ?? [];
  return mark ? { mark, indent: indent.length, language } : undefined;
}

const closes = ({ mark }: Fence, line: string): boolean =>
  line.trim().startsWith(mark) && /^(`+|~+)$/.test(line.trim());

const withoutIndent = ({ indent }: Fence, line: string): string =>
  line.slice(Math.min(indent, line.length - line.trimStart().length));

const hasOpenSpan = (text: string): boolean => ["`", "**"].some((mark) => text.split(mark).length % 2 === 0);

export class MarkdownStream {
  #partial = "";
  #fence?: Fence & { highlighter: Highlighter };
  /** A table waits for its last row, which can change the width of a column. */
  #table: string[] = [];
  #started = false;
  #blankOwed = false;

  /** Returns the rows that `text` finishes. */
  push(text: string, width: number): string[] {
    const lines = (this.#partial + text).split("\n");
    this.#partial = lines.pop() ?? "";
    return [...lines.flatMap((line) => this.#finish(clean(line), width)), ...this.#shorten(width)];
  }

  end(width: number): string[] {
    return [...(this.#partial ? this.push("\n", width) : []), ...this.#endTable(width)];
  }

  /** What has come and is not finished yet. */
  live(width: number): string[] {
    const line = clean(this.#partial);
    if (this.#table.length > 0) {
      const shown = [...this.#table.slice(0, 2), ...this.#table.slice(2).slice(-MOST_LIVE_ROWS)];
      return [...(this.#blankOwed ? [""] : []), ...laidOut(shown.join("\n"), width)];
    }
    if (!line.trim() || /^ *(`+\w*|~+)$/.test(line)) return [];
    return [...(this.#blankOwed ? [""] : []), ...this.#rows(line, width, false)];
  }

  #rows(line: string, width: number, finished: boolean): string[] {
    if (this.#fence) {
      const painted = this.#fence.highlighter.line(withoutIndent(this.#fence, line), finished);
      // With no margin, and wrapped by the terminal itself, code can be copied from the screen as it was written.
      return finished ? [painted] : wrap(painted, width).slice(-MOST_LIVE_ROWS);
    }
    if (line.length > LONGEST_MARKED_LINE) return wrap(line, width);
    const margin = " ".repeat(Math.min(line.length - line.trimStart().length, Math.floor(width / 3)));
    return laidOut(line.trim(), width - margin.length).map((row) => margin + row);
  }

  /** Puts one blank row where the source had any, and none at either end. */
  #spaced(rows: string[]): string[] {
    const owed = this.#blankOwed;
    this.#started = true;
    this.#blankOwed = false;
    return owed ? ["", ...rows] : rows;
  }

  #finish(line: string, width: number): string[] {
    if (this.#fence) {
      if (!closes(this.#fence, line)) return this.#spaced(this.#rows(line, width, true));
      this.#fence = undefined;
      return this.#spaced([dim(line.trim())]);
    }
    if (/^ *\|/.test(line)) {
      this.#table.push(line.trim());
      return this.#table.length < MOST_TABLE_ROWS ? [] : this.#endTable(width);
    }
    const table = this.#endTable(width);
    const fence = openedBy(line);
    this.#fence = fence && { ...fence, highlighter: new Highlighter(fence.language) };
    if (line.trim())
      return [...table, ...this.#spaced(fence ? wrap(dim(line.trim()), width) : this.#rows(line, width, true))];
    this.#blankOwed = this.#started;
    return table;
  }

  #endTable(width: number): string[] {
    return this.#table.length > 0 ? this.#spaced(laidOut(this.#table.splice(0).join("\n"), width)) : [];
  }

  /** Finishes a long line up to its last row, at a place where no span is open if there is one soon enough. */
  #shorten(width: number): string[] {
    const partial = this.#partial;
    if (partial.length <= (this.#fence ? LONGEST_MARKED_LINE : width * MOST_LIVE_ROWS)) return [];
    const overdue = partial.length > width * MOST_LIVE_ROWS * 3;
    const lastRows = [this.#rows(clean(partial), width, false), wrap(clean(partial), width)].map((rows) =>
      clean(rows.at(-1) ?? "").trim(),
    );
    const kept = lastRows.find((row) => row && partial.trimEnd().endsWith(row));
    const start = kept ? partial.slice(0, partial.lastIndexOf(kept)) : partial;
    if (!overdue && (hasOpenSpan(start) || /^ *\|/.test(start))) return [];
    this.#partial = partial.slice(start.length);
    return this.#finish(clean(start), width);
  }
}

/** The text of each fenced block, less the fence's own indent. */
export function codeBlocks(text: string): string[] {
  const blocks: string[][] = [];
  let fence: Fence | undefined;
  for (const line of text.split("\n")) {
    if (!fence) {
      fence = openedBy(line);
      if (fence) blocks.push([]);
    } else if (closes(fence, line)) fence = undefined;
    else blocks.at(-1)?.push(withoutIndent(fence, line));
  }
  return blocks.map((lines) => lines.join("\n"));
}

export function renderMarkdown(text: string, width: number): string[] {
  const stream = new MarkdownStream();
  return [...stream.push(`${text}\n`, width), ...stream.end(width)];
}
