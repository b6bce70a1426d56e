import type { SessionOptions } from "../agent/options.ts";
import type { GivenPrompt } from "../agent/prompts.ts";
import type { Session } from "../agent/session.ts";
import type { EntryOf } from "../core/entries.ts";
import type { Profile } from "../profiles/profile.ts";
import type { Editor } from "./editor.ts";
import type { Transcript } from "./transcript.ts";

/** What questions and slash commands may use of an open session. */
export interface ThreadView {
  readonly session: Session;
  readonly editor: Editor;
  readonly transcript: Transcript;
  readonly showsForms: boolean;
  /** What the session was opened with. */
  readonly options: SessionOptions;
  /** One run in a session of its own, with this one's model, limits and rules. */
  runAside(profile: Profile, prompt: GivenPrompt, signal: AbortSignal): Promise<EntryOf<"stop">>;
}
