// The seam for measuring which of the changed lines and functions a run of the tests executes.
import type { Fork } from "../fork/fork.ts";
import type { Access } from "../shell/confinement.ts";
import type { Route } from "../toolchains/toolchain.ts";

export interface ChangedFile {
  /** Absolute, as in the original tree. */
  path: string;
  text: string;
  /** The lines that were added or changed, from 1, less those of tests inside it. */
  lines: number[];
}

/** Only of changed lines that can run, and of functions that hold a changed line. */
export interface FileCoverage {
  path: string;
  run: number[];
  notRun: number[];
  notEntered: { name: string; line: number }[];
}

export interface MeterSetup {
  /** It has the new source and the new tests. Whatever is written in it stays for the later runs. */
  fork: Fork;
  root: string;
  access: Access | undefined;
  command: string;
  route: Route;
  files: ChangedFile[];
  signal: AbortSignal;
}

/** Measures one run. */
export interface Meter {
  /** Shell code that runs before the command, in the same shell. It ends with `; `. */
  prelude: string;
  /** Called once the command has ended. It leaves out each file that it can't speak for. */
  read(): Promise<FileCoverage[]>;
}

/** Undefined where none of the files can be measured. */
export type StartMeter = (setup: MeterSetup) => Promise<Meter | undefined>;

/** One for each way of measuring. All that apply to a run are used together. */
export const METERS: StartMeter[] = [];
