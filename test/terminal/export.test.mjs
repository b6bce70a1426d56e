import { marked } from "marked";
import { expect, test } from "vitest";
import { conversationMarkdown } from "../../src/report/markdown-export.ts";

const exported = (text) =>
  conversationMarkdown("A <b>title</b>", [
    { event: "user", text },
    { event: "reply", blocks: [{ type: "text", text }] },
    { event: "user", text: "next" },
  ]);

test.each([
  "<img src=x onerror=alert(1)>",
  "a <script>alert(1)</script> b",
  "<!-- open",
  "```js\nnever closed",
  "~~~~\nshort\n~~~",
  "`a\n\n<img src=x>\n\nb`",
  "<\0img src=x>",
  "![x](https://example.com/x.png)",
  "[x](javascript:alert(1))",
])("%j stays text, and leaves the next turn alone", (text) => {
  const html = marked.parse(exported(text));
  expect(html).not.toMatch(/<(img|script|b>|!--|a href="java)/);
  expect(html).toContain("<h2>User</h2>\n<p>next</p>");
});

test("ordinary Markdown keeps its form", () => {
  const markdown = exported("Use **List<String>** or `Map<K>`, as [here](src/a.ts:3).\n\n```html\n<p>\n```");
  expect(markdown).toContain(
    "## Kerf\n\nUse **List&lt;String>** or `Map<K>`, as [here](src/a.ts:3).\n\n```html\n<p>\n```",
  );
});
