import { expect, test, vi } from "vitest";
import { Derived } from "../../src/workspace/derived.ts";
import { lstatOf, namesIn, realPath, smallText } from "../../src/workspace/paths.ts";
import { workspace } from "../support/workspace.mjs";

test.each([
  { what: "a file's text", look: smallText, path: "d/a", change: "echo 2 > d/a" },
  { what: "a folder's names", look: namesIn, path: "d", change: "touch d/b" },
  { what: "a missing file", look: (path) => lstatOf(path)?.isFile(), path: "d/b", change: "touch d/b" },
  { what: "a real path", look: realPath, path: "d/a", change: "mv d e && ln -s e d" },
])("a value that rests on $what is worked out again only when that changes", ({ look, path, change }) => {
  const w = workspace({ "d/a": "1\n" });
  const derived = new Derived();
  const work = vi.fn(() => look(w.path(path)));
  const first = derived.get("inputs", work);
  derived.get("inputs", work);
  expect(work).toHaveBeenCalledTimes(1);
  w.sh(change);
  expect(derived.get("inputs", work)).not.toEqual(first);
  derived.get("other inputs", work);
  expect(work).toHaveBeenCalledTimes(3);
});
