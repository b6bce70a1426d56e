// The code in a reply.

export interface FencedReply {
  text: string;
  isCutOff: boolean;
}

const FENCE = /^([ \t]*)(`{3,})[^`\n]*\n([^]*?)(?:(^\1\2)[ \t]*$|(?![^]))/gm;
/** Asked for code alone, a model may leave the fence out. */
const BARE_CODE = /^\s*(def|function|func|fn|pub fn|export|async) .*[:{]\n/;

/** Markdown may hold fences of its own, so it runs to the reply's last. If one is then left open, the end is missing. */
function readMarkdown({ text, isCutOff }: FencedReply): string[] | undefined {
  const outer = /^`{3,}(?:md|markdown)?\n([^]*)\n`{3,}[ \t]*$/m.exec(text);
  if (outer?.index !== text.indexOf("```")) return undefined;
  const inner = outer[1] ?? "";
  return isCutOff || (inner.match(/^\s*```/gm)?.length ?? 0) % 2 === 1 ? [] : [inner];
}

/** What a reply says before its code, and the code of each fence. The last may be unclosed, unless it was cut off. */
export function readReply(reply: FencedReply, path = ""): { said: string; fences: string[] } {
  const { text, isCutOff } = reply;
  const fences =
    (path.endsWith(".md") ? readMarkdown(reply) : undefined) ??
    [...text.matchAll(FENCE)].flatMap(([, , , code = "", closing]) => ((closing || !isCutOff) && code.trimEnd()) || []);
  if (!isCutOff && !text.includes("```") && BARE_CODE.test(text)) return { said: "", fences: [text.trimEnd()] };
  return { said: (text.split("```")[0] ?? "").trim(), fences };
}

/** The text of a new file. */
export function readFences(reply: FencedReply, path: string): string | undefined {
  // A model that is trained on tools may wrap the text in the JSON of a call.
  const text = /json|rc$|\.md$/.test(path) ? reply.text : reply.text.replaceAll(/^```json\n[^]*?^```$/gm, "");
  const [code] = reply.isCutOff ? [] : readReply({ ...reply, text }, path).fences;
  return code && `${code}\n`;
}
