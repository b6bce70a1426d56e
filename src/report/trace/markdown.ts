// A model's answer as HTML. The parser gives only tokens: every element is made here, and all else stays text.
import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type Content, el, tag } from "./markup.ts";

/** The parser's time grows faster than the text on some inputs. */
const LONGEST = 20_000;
const SAFE_ADDRESS = /^(https?:\/\/|mailto:)/i;

const all = (tokens: readonly Token[] = []): Content => tokens.map((token) => one(token as MarkedToken));

/** A link shows its address, so that its text can't disguise it. An image is never loaded. */
function link({ href, text, tokens }: Tokens.Link | Tokens.Image): Content {
  const address = SAFE_ADDRESS.test(href) ? tag("a", { href, rel: "noreferrer" }, href) : href;
  return text === href || !text ? address : [all(tokens), " (", address, ")"];
}

function table({ header, rows }: Tokens.Table): Content {
  const row = (cells: Tokens.TableCell[], name: string): Content =>
    el(
      "tr",
      cells.map(({ tokens }) => el(name, all(tokens))),
    );
  return el(
    "table",
    row(header, "th"),
    rows.map((cells) => row(cells, "td")),
  );
}

function one(token: MarkedToken): Content {
  switch (token.type) {
    case "paragraph":
      return el("p", all(token.tokens));
    // The page's own headings are above these.
    case "heading":
      return el(`h${Math.min(6, token.depth + 2)}`, all(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return el(token.type, all(token.tokens));
    case "list": {
      const items = token.items.map(({ tokens }) => el("li", all(tokens)));
      return token.ordered ? tag("ol", { start: token.start }, items) : el("ul", items);
    }
    case "code":
      return el("pre", token.text);
    case "codespan":
      return el("code", token.text);
    case "table":
      return table(token);
    case "link":
    case "image":
      return link(token);
    case "hr":
      return el("div.rule");
    case "br":
      return "\n";
    case "space":
      return undefined;
    case "escape":
      return token.text;
    case "text":
      return token.tokens ? all(token.tokens) : token.raw;
    case "html":
      return token.block ? el("p", token.raw.trimEnd()) : token.raw;
    default:
      return token.raw;
  }
}

export function markdown(text: string): Content {
  try {
    return text.length > LONGEST ? el("p", text) : all(lexer(text));
  } catch (error) {
    // Thousands of nested quotes or lists.
    if (error instanceof RangeError) return el("p", text);
    throw error;
  }
}
