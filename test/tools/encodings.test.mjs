import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { decode } from "../../src/workspace/encoding.ts";
import { edit, read, together, write } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

const source = (comment, word, encoding) => iconv.encode(`# ${comment}\nsay("${word}")\n`, encoding);

test.each([
  { encoding: "big5", comment: "錯誤", word: "完成" },
  { encoding: "cp1251", comment: "шаг", word: "готово" },
  { encoding: "cp1252", comment: "© 2003", word: "prêt" },
  { encoding: "cp1250", comment: "kůň", word: "hotově" },
])(
  "a short file in $encoding takes ASCII, and more once its encoding is stated",
  async ({ encoding, comment, word }) => {
    const bytes = source(comment, "TODO", encoding);
    const unsure = await decode(bytes);
    expect(unsure.encode(unsure.text.replace("TODO", "done"))).toEqual(source(comment, "done", encoding));
    expect(() => unsure.encode(unsure.text.replace("TODO", word))).toThrow(/uncertain.*\.gitattributes/);

    const w = workspace({
      ".gitattributes": "* encoding=koi8-r\n",
      "lib/.gitattributes": `*.rb text encoding=${encoding}\r\n`,
    });
    const stated = await decode(bytes, w.path("lib/deep/a.rb"));
    expect(stated.encode(stated.text.replace("TODO", word))).toEqual(source(comment, word, encoding));
  },
);

test("the tools go by a stated encoding", async () => {
  const w = workspace({
    ".gitattributes": "/old/** working-tree-encoding=GBK\n",
    "old/a.rb": source("错", "TODO", "gbk"),
  });
  const { results } = await w.run([together(read("old/a.rb"), edit("old/a.rb", "TODO", "好"))]);
  expect(results[0]).toBe('1|# 错\n2|say("TODO")');
  expect(w.bytes("old/a.rb")).toEqual(source("错", "好", "gbk"));
});

test("a file that is new or plain ASCII gets the stated encoding", async () => {
  const w = workspace({
    ".gitattributes": "*.rb working-tree-encoding=GBK\n",
    "a.rb": source("plain", "TODO", "ascii"),
  });
  await w.run([together(read("a.rb"), edit("a.rb", "TODO", "好"), write("b.rb", "# 好\n"), write("c.py", "# 好\n"))]);
  expect({ edited: w.bytes("a.rb"), created: w.bytes("b.rb"), unstated: w.text("c.py") }).toEqual({
    edited: source("plain", "好", "gbk"),
    created: iconv.encode("# 好\n", "gbk"),
    unstated: "# 好\n",
  });
});

test("a stray byte does not spoil the UTF-8 around it", async () => {
  const bytes = Buffer.concat([Buffer.from("连接已关闭\n"), Buffer.of(0xff), Buffer.from(" retry\n")]);
  expect((await decode(bytes)).text).toMatch(/^连接已关闭\n. retry\n$/);
});
