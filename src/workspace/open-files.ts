// What the machine's programs have open, as far as /proc shows it.
import { readlinkSync } from "node:fs";
import { attempt, namesIn } from "./paths.ts";

export interface OpenFile {
  pid: string;
  /** Its entry in /proc. */
  link: string;
  /** A path, or a name such as `socket:[123]`. */
  target: string;
}

/** Empty where there is no /proc. */
export const listOpenFiles = (): OpenFile[] =>
  namesIn("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) =>
      namesIn(`/proc/${pid}/fd`).map((name) => {
        const link = `/proc/${pid}/fd/${name}`;
        return { pid, link, target: attempt(() => readlinkSync(link)) ?? "" };
      }),
    );

let latest = { paths: new Set<string>(), untilMs: 0 };

/** True where there is no telling. An answer is reused for a moment, so that asking of many files takes little time. */
export function mayBeOpen(path: string): boolean {
  const startedMs = performance.now();
  if (startedMs > latest.untilMs) {
    const paths = new Set(listOpenFiles().map(({ target }) => target));
    latest = { paths, untilMs: startedMs + 5 * (performance.now() - startedMs) };
  }
  return latest.paths.size === 0 || latest.paths.has(path);
}
