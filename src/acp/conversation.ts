import type { Sessions } from "../agent/hosting/sessions.ts";
import type { Session } from "../agent/session.ts";
import type { Editor } from "./editor.ts";
import type { EditorTranscript } from "./transcript.ts";

/** What questions and slash commands may use of an open session. */
export interface ThreadView {
  readonly sessions: Sessions;
  readonly session: Session;
  readonly editor: Editor;
  readonly transcript: EditorTranscript;
  readonly showsForms: boolean;
}
