import { visibleWidth } from "@earendil-works/pi-tui";
import fc from "fast-check";
import { expect, test } from "vitest";
import { plain } from "../../src/base/text.ts";
import { codeBlocks, MarkdownStream, renderMarkdown } from "../../src/terminal/markdown.ts";

const SAMPLE = `# Title

Some **bold** text, \`code\`, a [link](https://example.com) and Array<T>.

1. one
   - nested 你好 🎉
2. two

\`\`\`js
/* a comment
   that goes on */
if (a * b * c) return;
\`\`\`

| a | b |
|---|---|
| 1 | 2 |
Last.`;

function streamed(pieces, width) {
  const stream = new MarkdownStream();
  let tallest = 0;
  const rows = pieces.flatMap((piece) => {
    const finished = stream.push(piece, width);
    tallest = Math.max(tallest, stream.live(width).length);
    return finished;
  });
  return { rows: [...rows, ...stream.end(width)], tallest };
}

test("marks become styles, and code keeps every character", () => {
  const rows = renderMarkdown(SAMPLE, 80);
  expect(rows.map(plain).slice(0, 13)).toEqual([
    "Title",
    "",
    "Some bold text, code, a link (https://example.com) and Array<T>.",
    "",
    "1. one",
    "   - nested 你好 🎉",
    "2. two",
    "",
    "```js",
    "/* a comment",
    "   that goes on */",
    "if (a * b * c) return;",
    "```",
  ]);
  expect(rows[10]).toContain("\x1b[2m");
  expect(rows.map(plain)).toContain("│ 1 │ 2 │");
});

test("a reply reads the same however it was cut into deltas, and fits any width", () => {
  const agrees = (size, width) => {
    const { rows } = streamed(SAMPLE.match(new RegExp(`.{1,${size}}`, "gsu")), width);
    expect(rows).toEqual(renderMarkdown(SAMPLE, width));
    expect(Math.max(...rows.map(visibleWidth))).toBeLessThanOrEqual(width);
  };
  fc.assert(fc.property(fc.integer({ min: 1, max: 40 }), fc.integer({ min: 22, max: 88 }), agrees), {
    seed: 1,
    numRuns: 25,
  });
});

test.each([
  ["words", Array.from({ length: 2000 }, (_, at) => `word${at}`).join(" ")],
  ["one word", "x".repeat(20_000)],
  ["words after a stray mark", `\`${"word ".repeat(3000)}`],
])("an endless line of %s is printed as it comes, and loses nothing", (_, line) => {
  const { rows, tallest } = streamed(line.match(/.{1,37}/g), 60);
  expect(tallest).toBeLessThan(22);
  expect(plain(rows.join("")).replaceAll(" ", "")).toBe(line.replaceAll(" ", ""));
});

test("a long line of code stays one line with no margin, on screen and when it is copied", () => {
  const command = `curl ${"--header 'A: b' ".repeat(40)}localhost`;
  const answer = `1. Run:\n   \`\`\`sh\n   ${command}\n   \`\`\`\n\n~~~\nall:\n\tmake\n\`\`\`\n~~~`;
  const { rows, tallest } = streamed(answer.match(/.{1,9}/gs), 40);
  expect(rows.map(plain)).toContain(command);
  expect(tallest).toBeLessThan(8);
  expect(codeBlocks(answer)).toEqual([command, "all:\n\tmake\n```"]);
});
