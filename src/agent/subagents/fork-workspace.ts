// A workspace whose tools and commands work in a fork.
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Effect } from "../../core/tool.ts";
import type { Fork } from "../../fork/fork.ts";
import { sandboxTemp } from "../../tools/sandbox-temp.ts";
import type { Scope } from "../../tools/scope.ts";
import type { Workspace } from "../../tools/workspace.ts";
import { Recorder } from "../../undo/recorder.ts";
import type { Change } from "../../undo/version.ts";
import { writeAtomically } from "../../workspace/atomic-write.ts";

/** A fork can be dropped, so it needs no undo. The merge is what the session's own recorder sees. */
class ForkRecorder extends Recorder {
  readonly #fork: Fork;
  readonly #watcher: () => Workspace | undefined;

  /** `watcher` gives the original, for as long as a command could change that from the fork. */
  constructor(fork: Fork, watcher: () => Workspace | undefined) {
    const unused = { log: "", position: () => 0, prompt: () => undefined, warn() {} };
    super({ root: "", store: "", registry: "", folders: [], excluded: [] }, unused);
    this.#fork = fork;
    this.#watcher = watcher;
  }

  override write(path: string, bytes: Buffer, mode?: number): void {
    writeAtomically(this.#own(path), bytes, mode);
  }

  override remove(path: string): void {
    rmSync(this.#own(path), { recursive: true });
  }

  override async aroundCommand<Value>(
    signal: AbortSignal,
    _jobsRun: () => boolean,
    run: (uncopied: readonly string[]) => Promise<Value>,
    command?: string,
  ): Promise<{ value: Value; changes: Change[] }> {
    const original = this.#watcher();
    if (!original) return { value: await run([]), changes: [] };
    const jobsRun = (): boolean => original.shell.hasRunningJobs || this.#fork.shell.hasRunningJobs;
    return { value: (await original.recorder.aroundCommand(signal, jobsRun, run, command)).value, changes: [] };
  }

  override sessionChange(): undefined {
    return undefined;
  }

  #own(path: string): string {
    return this.#fork.locateForWriting(this.#fork.nameOf(path));
  }
}

/** Its paths are those where Kerf finds the fork's files. `name` keeps its saved output apart from that of others. */
export function forkWorkspace(
  original: Workspace,
  fork: Fork,
  name: string,
  mayReachOriginal: () => boolean,
): Workspace {
  const { scope: outer, bounds } = original;
  const temp = sandboxTemp(fork.shell, bounds, outer.home, () => outer.temp?.folder() !== undefined);
  const scope: Scope = {
    ...outer,
    root: fork.locate(outer.root),
    temp,
    fork,
    mayList: (path) => outer.mayList(temp.nameOf(fork.nameOf(path))),
    notesFor: (path) => outer.notesFor(fork.nameOf(path)),
  };
  const outputFolder = join(original.outputFolder, name);
  const recorder = new ForkRecorder(fork, () => (mayReachOriginal() ? original : undefined));
  return { ...original, scope, shell: fork.shell, recorder, outputFolder };
}

/** A call in a fork is judged, and asked about, as the same call in the original would be. */
export function inOriginal<Request extends { effects: Effect[] }>(request: Request, fork: Fork | undefined): Request {
  if (!fork) return request;
  const name = (path: string): string => fork.nameOf(path);
  const effects = request.effects.map((effect) => {
    if (effect.kind === "command") return { ...effect, reads: effect.reads.map(name), writes: effect.writes.map(name) };
    return "path" in effect ? { ...effect, path: name(effect.path), named: name(effect.named) } : effect;
  });
  return { ...request, effects };
}
