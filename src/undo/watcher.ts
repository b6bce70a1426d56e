// Learns from Linux's inotify which paths may have changed, so that a scan need not look at the rest.
import { type FSWatcher, readFileSync, statfsSync, watch } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { attempt, codeOf, type Lull } from "../workspace/paths.ts";

/** File systems that change only through this kernel: ext, btrfs, xfs, tmpfs, overlay, zfs, f2fs and bcachefs. */
const LOCAL = new Set([0xef53, 0x9123683e, 0x58465342, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010, 0xca451a4e]);

/** Half of one of the kernel's limits, which leaves room for what else counts against it. */
const readHalfLimit = (limit: string): number =>
  Number(attempt(() => readFileSync(`/proc/sys/fs/inotify/${limit}`, "latin1")) ?? 0) / 2;

/**
 * The kernel drops events once its queue is full, and Node does not say so. But Node empties the queue in one go, so a
 * queue that was full shows as a burst. All the watchers of a process share it.
 */
const queue = { burst: 0, floods: 0 };

/** The kernel queues an event before the write returns, and between these two the event loop reads all that is queued. */
async function readQueue(): Promise<void> {
  await setImmediate();
  await setImmediate();
}

export class Watcher {
  readonly #watches = new Map<string, FSWatcher>();
  readonly #mostEvents = readHalfLimit("max_queued_events");
  readonly #mostWatches = readHalfLimit("max_user_watches");
  readonly #localDevices = new Set<number>();
  #changed = new Set<string>();
  #floods = queue.floods;
  #failed = false;
  #lull?: Lull;

  /** Call it before the folder is listed, so that nothing falls in between. */
  add(folder: string, device: number): void {
    if (this.#failed) return;
    if (this.#watches.size >= this.#mostWatches || !this.#isLocal(folder, device)) return this.close();
    this.#lull = undefined;
    const earlier = this.#watches.get(folder);
    try {
      const watcher = watch(folder, { persistent: false }, (_event, name) => {
        this.#countEvent();
        this.#changed.add(name ? `${folder === "/" ? "" : folder}/${name}` : folder);
      });
      watcher.on("error", () => this.close());
      this.#watches.set(folder, watcher);
      earlier?.close();
    } catch (error) {
      // The parent's watch tells when such a folder comes back or is opened.
      if (!["ENOENT", "ENOTDIR", "EACCES"].includes(codeOf(error) ?? "")) this.close();
    }
  }

  remove(folder: string): void {
    const watcher = this.#watches.get(folder);
    if (!watcher) return;
    watcher.close();
    this.#watches.delete(folder);
    // The end of a watch takes a place in the queue too.
    this.#countEvent();
  }

  /** The paths that may have changed since the last call, or undefined if an event may have been missed. */
  async take(): Promise<Set<string> | undefined> {
    if (this.#failed) return undefined;
    await readQueue();
    const changed = this.#changed;
    const isComplete = !this.#failed && this.#floods === queue.floods;
    if (!isComplete) this.#lull = undefined;
    this.#changed = new Set();
    this.#floods = queue.floods;
    return isComplete ? changed : undefined;
  }

  /** Undefined while there are events to take. */
  async findLull(): Promise<Lull | undefined> {
    await readQueue();
    if (this.#failed || this.#changed.size > 0 || this.#floods !== queue.floods) return undefined;
    return (this.#lull ??= { covers: (folder) => this.#watches.has(folder) });
  }

  get isWorking(): boolean {
    return !this.#failed;
  }

  close(): void {
    this.#failed = true;
    for (const folder of this.#watches.keys()) this.remove(folder);
    this.#changed.clear();
  }

  #isLocal(folder: string, device: number): boolean {
    if (!this.#localDevices.has(device) && LOCAL.has(attempt(() => statfsSync(folder).type >>> 0) ?? 0))
      this.#localDevices.add(device);
    return this.#localDevices.has(device);
  }

  #countEvent(): void {
    this.#lull = undefined;
    if (queue.burst === 0) void setImmediate().then(() => (queue.burst = 0));
    queue.burst++;
    if (queue.burst >= this.#mostEvents) queue.floods++;
  }
}
