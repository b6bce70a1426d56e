import type { SessionPlace, Sessions } from "./sessions.ts";
import type { Paint } from "./style.ts";
import type { Controls, Surface } from "./surface.ts";
import type { Transcript } from "./transcript.ts";

/** What commands and questions may use of the chat. */
export interface ChatView extends Pick<Controls, "commands" | "interrupt" | "quit"> {
  readonly place: SessionPlace;
  readonly surface: Surface;
  readonly transcript: Transcript;
  readonly sessions: Sessions;
  say(text: string, paint?: Paint): void;
  send(text: string, signal: AbortSignal): Promise<void>;
  probe(): void;
  fail(error: unknown): void;
}
