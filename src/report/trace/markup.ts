// HTML in which a value is text unless it was itself built here.
import { visible } from "../../base/text.ts";

export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type Content = Markup | string | number | false | undefined | readonly Content[];

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };

function renderContent(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(renderContent).join("");
  if (typeof content !== "string" && typeof content !== "number") return "";
  return visible(String(content).replaceAll("\r\n", "\n")).replace(/[&<>"']/g, (char) => ENTITIES[char] ?? "");
}

type Attributes = Record<string, string | number | boolean | undefined>;

/** An element. `name` may carry classes, as in `span.tag.bad`; it and the attributes' names are never outside text. */
export function tag(name: string, attributes: Attributes, ...content: Content[]): Markup {
  const [element = "", ...classes] = name.split(".");
  const all: Attributes = { class: classes.join(" ") || undefined, ...attributes };
  const written = Object.entries(all).map(([key, value]) => {
    if (value === undefined || value === false) return "";
    return value === true ? ` ${key}` : ` ${key}="${renderContent(value)}"`;
  });
  const rest = element === "img" || element === "meta" ? "" : `${renderContent(content)}</${element}>`;
  return new Markup(`<${element}${written.join("")}>${rest}`);
}

/** An element with no attributes but its classes. */
export const el = (name: string, ...content: Content[]): Markup => tag(name, {}, ...content);
