import type { Shell } from "../shell/shell.ts";

/** One way to hold a fork's files. Every path is named as in the original. */
export interface ForkTree {
  /** An overlay and a bound copy stand at the original's own path. A moved copy has a path of its own. */
  kind: "overlay" | "bound" | "moved";
  shell: Shell;
  /** Put before a path, it gives where Kerf finds that path of the fork. */
  prefix(): string;
  /** What is in a folder that may differ from when the fork was made, or may hold something that does. */
  listTouched(folder: string): string[];
  /** For a tree that is gone with its process: where the disk has what was written to a path. */
  locateWrites?(path: string): string;
  /** For a tree that shows the original's files: makes it show them as they are now. */
  refresh?(): Promise<void>;
  /** For a tree that would show changes to these paths of the original. See `Fork.holdStill`. */
  holdStill?(paths: readonly string[]): () => void;
  /** Whether the path is a link that stands for the original's own file or folder. */
  isShared?(path: string): boolean;
  /** Gives the fork its own copy of what is shared at this path or above it. */
  unshare?(path: string): Promise<void>;
}
