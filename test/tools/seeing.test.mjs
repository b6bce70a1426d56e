// What read_file and grep show of long, large, oddly encoded and paged things.
import { deflateSync } from "node:zlib";
import fc from "fast-check";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { LineWindow } from "../../src/tools/line-window.ts";
import { call, edit, read, together, write } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

const grep = (pattern, more) => call("grep", { pattern, ...more });
const resultsOf = async (files, ...calls) => (await workspace(files).run([together(...calls)])).results;

function pdfOf(...pages) {
  const kids = pages.map((_text, at) => `${4 + 2 * at} 0 R`).join(" ");
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Kids [${kids}] /Count ${pages.length} >>`,
    "<< /Type /Font /Subtype /Type1 /BaseFont /Courier >>",
    ...pages.flatMap((text, at) => {
      const drawing = deflateSync(`BT /F 12 Tf 20 50 Td (${text}) Tj ET`).toString("latin1");
      return [
        `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 400 99] /Contents ${5 + 2 * at} 0 R /Resources << /Font << /F 3 0 R >> >> >>`,
        `<< /Filter /FlateDecode /Length ${drawing.length} >>\nstream\n${drawing}\nendstream`,
      ];
    }),
  ];
  const body = objects.map((object, at) => `${at + 1} 0 obj\n${object}\nendobj\n`).join("");
  return Buffer.from(`%PDF-1.4\n${body}trailer\n<< /Root 1 0 R >>\n%%EOF\n`, "latin1");
}

test("a PDF is read and searched by page, and a damaged one says so", async () => {
  const files = { "a.pdf": pdfOf("first words", "", "last words"), "bad.pdf": "%PDF-1.4\nnothing" };
  expect(await resultsOf(files, read("a.pdf"), grep("last", { path: "a.pdf" }), read("bad.pdf"))).toEqual([
    expect.stringMatching(/^1\|--- Page 1 of 3 ---\n2\|first words\n.*\n4\|\(no text.*\n.*Page 3.*\n6\|last words$/),
    "a.pdf:6: last words",
    expect.stringMatching(/bad.pdf is a PDF that can't be read: Invalid/),
  ]);
});

test.each([
  ["cp1250", "Nie można otworzyć połączenia, spróbuj później", "połączenia"],
  ["cp1251", "Не удалось открыть соединение с сервером", "соединение"],
  ["cp1252", "Maße für die Tür", "Tür"],
  ["shift_jis", "接続を開くことができませんでした。もう一度お試しください", "接続"],
])("grep finds in %s what read_file shows, beside UTF-8", async (encoding, words, word) => {
  const files = { "old.c": iconv.encode(`// ${words}\r\n`, encoding), "new.c": `// ${words}\n` };
  const [shown, ...found] = await resultsOf(files, read("old.c"), grep(word), grep("//"));
  expect(shown).toMatch(new RegExp(`^1\\|// ${words}\\n.*is a guess`));
  expect(found).toEqual(Array(2).fill(`new.c:1: // ${words}\nold.c:1: // ${words}`));
});

test("among many files in a legacy encoding, grep finds the one", async () => {
  const comment = (words) => iconv.encode(`// Не удалось открыть ${words} с сервером\n`, "cp1251");
  const files = Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`f${at}.c`, comment("соединение")]));
  const [found] = await resultsOf({ ...files, "z.c": comment("канал") }, grep("канал"));
  expect(found).toMatch(/^z.c:1: .*канал/);
});

test("grep's pages join up, also past what it gathers at once", async () => {
  const files = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`f${10 + at}`, "hit\n".repeat(200)]));
  const pages = await resultsOf(
    files,
    grep("hit", { offset: 199 }),
    grep("hit", { offset: 5999 }),
    grep("hit", { offset: 6000 }),
  );
  expect(pages).toEqual([
    expect.stringMatching(/^f10:200: hit\nf11:1: hit\n[^]*\[Matches 200-399 of over \d+. For more, use offset 399/),
    "f39:200: hit",
    "Offset 6000 is past the end: there are 6000 matches.",
  ]);
});

test("a pattern crosses lines, whatever ends them", async () => {
  const files = { a: "f(\n  x\n", b: "f(\r\n  x\r\n" };
  const results = await resultsOf(
    files,
    grep(String.raw`\(\n +x`),
    grep("f.*x", { multiline: true }),
    grep(String.raw`f[^\n]*x`),
  );
  const both = "a:1: f(\na:2:   x\nb:1: f(\nb:2:   x";
  expect(results).toEqual([both, both, expect.stringMatching(/^No match/)]);
});

test("lines that grep showed can be edited, and no others", async () => {
  const here = workspace({ "a.txt": "old one\nother\nold two\n", "b.txt": "old one\n" });
  const { results } = await here.run([
    together(grep("one", { path: "a.txt" }), grep("one", { output_mode: "files_with_matches" })),
    together(edit("a.txt", "old", "new", { replace_all: true }), write("a.txt", "x"), edit("b.txt", "old", "new")),
    together(edit("a.txt", "old one", "new one\nadded"), edit("a.txt", "added", "again"), write("a.txt", "x")),
  ]);
  expect(results.slice(2).map((text) => /not read|Edited/.exec(text)[0])).toEqual([
    "not read",
    "not read",
    "not read",
    "Edited",
    "Edited",
    "not read",
  ]);
  expect(here.text("a.txt")).toBe("new one\nagain\nother\nold two\n");
});

test("the rest of a long line can be read", async () => {
  const files = { a: `short\n${"x".repeat(2000)}rest\r\nlast\n` };
  const reads = [read("a"), read("a", { offset: 2, column: 2001 }), read("a", { offset: 2, column: 2005 })];
  expect(await resultsOf(files, ...reads)).toEqual([
    expect.stringContaining("it has 2004 characters; for more, use offset 2 and column 2001]\n3|last"),
    expect.stringMatching(/^2\|rest\n\[/),
    expect.stringContaining("past its end"),
  ]);
});

test.each(["utf8", "utf16le", "cp1251"])(
  "a large file in %s reads as a small one does, and can be edited",
  async (encoding) => {
    const text = `${"plain words here\r\n".repeat(250_000)}Проверка размера этого файла\r\nконец`;
    const here = workspace({ a: iconv.encode(text, encoding, { addBOM: encoding !== "cp1251" }) });
    const { results } = await here.run([
      together(read("a", { limit: 1 }), read("a", { offset: 250_001 }), edit("a", "конец", "end")),
    ]);
    expect(results).toEqual([
      expect.stringMatching(/^1\|plain words here\n[^]*of 250002/),
      expect.stringMatching(/^250001\|Проверка размера этого файла\n250002\|конец/),
      "Edited a (+1 -1).",
    ]);
  },
);

test("a window is the same however its text is cut into pieces", () => {
  const lines = fc.array(fc.string({ unit: fc.constantFrom("a", "é", " "), maxLength: 40, size: "max" }));
  const wanted = fc.record({ offset: fc.integer({ min: 1, max: 4 }), limit: fc.integer({ min: 1, max: 4 }) });
  const property = fc.property(lines, wanted, fc.integer({ min: 1, max: 9 }), (rows, window, size) => {
    const text = rows.join("\r\n");
    const gathered = (pieces) => {
      const gathering = new LineWindow(window, 60);
      for (const piece of pieces) gathering.add(piece);
      gathering.end();
      return { rows: gathering.rows, total: gathering.total };
    };
    expect(gathered(text.match(new RegExp(`[^]{1,${size}}`, "g")) ?? [])).toEqual(gathered([text]));
  });
  fc.assert(property, { seed: 1 });
});
