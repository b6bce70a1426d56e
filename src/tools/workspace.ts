import type { Bounds } from "../permissions/decide.ts";
import type { Shell } from "../shell/shell.ts";
import type { Recorder } from "../undo/recorder.ts";
import type { Scope } from "./scope.ts";

/** What tools and extensions work with. The tools that only read need just `scope`. */
export interface Workspace {
  scope: Scope;
  bounds: Bounds;
  shell: Shell;
  recorder: Recorder;
  /** What commands get as their environment. */
  env: NodeJS.ProcessEnv;
  /** Where long output is saved. */
  outputFolder: string;
  /** Kerf's own folder, which holds the forks. */
  kerfHome: string;
  /** The `testPaths` setting. */
  testPaths: readonly string[];
}
