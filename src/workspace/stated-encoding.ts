// A file's encoding as git's attributes state it. They are read here, so that they also hold outside a repository.
import { dirname, join, relative } from "node:path";
import picomatch from "picomatch/posix.js";
import { smallText } from "./paths.ts";

const STATEMENT = /^[ \t]*([^\s#]\S*)[ \t](?:.*[ \t])?(?:working-tree-)?encoding=(\S+)/gm;

/** The nearest .gitattributes wins, and in it the last line. */
export function findStatedEncoding(path: string, folder = dirname(path)): string | undefined {
  const statements = [...(smallText(join(folder, ".gitattributes")) ?? "").matchAll(STATEMENT)];
  const found = statements.findLast(([, pattern = ""]) =>
    picomatch(pattern.includes("/") ? pattern.replace(/^\//, "") : `**/${pattern}`, { dot: true })(
      relative(folder, path),
    ),
  );
  return found?.[2] ?? (folder === dirname(folder) ? undefined : findStatedEncoding(path, dirname(folder)));
}
