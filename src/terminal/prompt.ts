// The draft: the library's editor, with a mark in front, the terminal's own cursor, and pastes kept as they were.
import { type AutocompleteProvider, Editor, matchesKey, type TUI } from "@earendil-works/pi-tui";
import { plain } from "../base/text.ts";
import { bold, cyan, dim, magenta, withoutDrawnCursor } from "./style.ts";

/** The editor turns tabs into spaces, so they pass through it as a code point that is never text. */
const TAB = "\ufdd0";
/** A longer text is held behind a marker, as a paste is, so that no frame has to lay it out. */
const LONGEST_SHOWN = 4000;
const SYNONYMS: Record<string, string> = { "\x10": "\x1b[A", "\x0e": "\x1b[B" }; // Ctrl-P and Ctrl-N are up and down.

const toEditor = (text: string): string => plain(text.replace(/\r\n?/g, "\n")).replaceAll("\t", TAB);

/** Its borders say how many rows are out of view, and are empty when none are. */
class BorderlessEditor extends Editor {
  protected override renderTopBorder(_width: number, hidden: number): string {
    return hidden > 0 ? dim(`↑ ${hidden} more`) : "";
  }

  protected override renderBottomBorder(_width: number, hidden: number): string {
    return hidden > 0 ? dim(`↓ ${hidden} more`) : "";
  }
}

export interface PromptSetup {
  screen: { readonly height: number; refresh(): void };
  completion: AutocompleteProvider;
  /** Prompts of earlier sessions, newest first. Asked for once, when history is first used. */
  earlier(): string[];
  submit(text: string): void;
}

export class PromptEditor {
  readonly #editor: Editor;
  readonly #setup: PromptSetup;
  #sent: string[] = [];
  #recalled = false;
  #beforeKey = "";

  constructor(setup: PromptSetup) {
    const { screen } = setup;
    this.#setup = setup;
    // This is all that the editor uses of the library's own screen.
    const host = {
      requestRender: () => screen.refresh(),
      terminal: {
        get rows() {
          return screen.height;
        },
      },
    };
    const selectList = { selectedPrefix: cyan, selectedText: cyan, description: dim, scrollInfo: dim, noMatch: dim };
    this.#editor = new BorderlessEditor(host as TUI, { borderColor: dim, selectList }, { autocompleteMaxVisible: 8 });
    this.#editor.setAutocompleteProvider(setup.completion);
    this.#editor.onSubmit = (trimmed) => {
      // The editor trims, which would take the indent off the first line of pasted code.
      const text = (this.#beforeKey.trim() === trimmed ? this.#beforeKey.trimEnd() : trimmed).replaceAll(TAB, "\t");
      if (!text.trim()) return;
      this.#remember([text]);
      setup.submit(text);
    };
  }

  get text(): string {
    return this.#editor.getExpandedText().replaceAll(TAB, "\t");
  }

  set text(text: string) {
    this.#editor.setText(text.length > LONGEST_SHOWN ? "" : toEditor(text));
    if (text.length > LONGEST_SHOWN) this.paste(text);
  }

  get isEmpty(): boolean {
    return this.#editor.getText() === "";
  }

  get isCompleting(): boolean {
    return this.#editor.isShowingAutocomplete();
  }

  /** Newest first. */
  history(): string[] {
    if (!this.#recalled) this.#remember([...this.#setup.earlier().toReversed(), ...this.#sent.toReversed()]);
    this.#recalled = true;
    return this.#sent;
  }

  key(pressed: string): void {
    const data = SYNONYMS[pressed] ?? pressed;
    if (matchesKey(data, "up")) this.history();
    this.#beforeKey = matchesKey(data, "enter") ? this.#editor.getExpandedText() : "";
    this.#editor.handleInput(data);
  }

  paste(text: string): void {
    this.#editor.handleInput(`\x1b[200~${toEditor(text)}\x1b[201~`);
  }

  insert(text: string): void {
    this.#editor.insertTextAtCursor(text);
  }

  /** Empties the draft. Up brings it back. */
  discard(): void {
    this.#remember([this.text]);
    this.text = "";
  }

  rows(width: number): string[] {
    this.#editor.focused = true;
    const mark = this.#editor.getLines()[0]?.startsWith("!") ? magenta(bold("›")) : cyan(bold("›"));
    return this.#editor
      .render(width - 2)
      .map((row, at) => row && `${at === 1 ? mark : " "} ${withoutDrawnCursor(row).replaceAll(TAB, dim("→"))}`)
      .filter((row) => row !== "");
  }

  #remember(oldestFirst: string[]): void {
    this.#sent = [...new Set([...oldestFirst.toReversed(), ...this.#sent])];
    for (const text of oldestFirst) if (text.length <= LONGEST_SHOWN) this.#editor.addToHistory(toEditor(text));
  }
}
