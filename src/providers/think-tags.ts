// A server with no parser for a model's reasoning passes it on as content: <think>…</think>, then the answer.
import type { Delta } from "../core/model.ts";

const OPENING = "<think>";
const CLOSING = "</think>";

export const inThinkTags = (thought: string): string => `${OPENING}${thought}${CLOSING}\n\n`;

/** Only a tag that opens the reply counts. What may be the start of a tag is held back until more has come. */
export class ThinkTagReader {
  #part: "start" | "thought" | "gap" | "answer" = "start";
  #held = "";

  add(text: string): Delta[] {
    const all = this.#held + text;
    this.#held = "";
    const trimmed = all.trimStart();
    switch (this.#part) {
      case "start":
        if (trimmed.startsWith(OPENING)) return this.#goOn("thought", trimmed.slice(OPENING.length));
        if (!OPENING.startsWith(trimmed)) return this.#goOn("answer", all);
        this.#held = all;
        return [];
      case "thought": {
        const end = all.indexOf(CLOSING);
        if (end >= 0)
          return [{ type: "thinking", text: all.slice(0, end) }, ...this.#goOn("gap", all.slice(end + CLOSING.length))];
        const tail = all.slice(all.lastIndexOf("<"));
        if (CLOSING.startsWith(tail)) this.#held = tail;
        return [{ type: "thinking", text: all.slice(0, all.length - this.#held.length) }];
      }
      case "gap":
        return trimmed ? this.#goOn("answer", trimmed) : [];
      case "answer":
        return [{ type: "text", text: all }];
    }
  }

  /** What was held back when the reply ended. */
  end(): Delta {
    return { type: this.#part === "thought" ? "thinking" : "text", text: this.#held };
  }

  #goOn(part: "thought" | "gap" | "answer", rest: string): Delta[] {
    this.#part = part;
    return this.add(rest);
  }
}
