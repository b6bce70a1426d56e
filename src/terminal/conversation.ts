import type { CommandHost } from "../agent/commands/host.ts";
import type { SessionOptions } from "../agent/options.ts";
import type { Environment } from "../config/environment.ts";
import type { Controls, Surface } from "./surface.ts";
import type { Transcript } from "./transcript.ts";

export interface SessionPlace {
  env: Environment;
  /** What the command line asked for. */
  options: SessionOptions;
  root: string;
}

/** What commands and questions may use of the chat. */
export interface ChatView extends CommandHost, Pick<Controls, "commands" | "interrupt" | "quit"> {
  readonly place: SessionPlace;
  readonly surface: Surface;
  readonly transcript: Transcript;
  /** Looks for a sandbox, if the mode now has a use for one. */
  probe(): void;
  fail(error: unknown): void;
}
