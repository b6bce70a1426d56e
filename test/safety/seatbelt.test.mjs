import { describe, expect, test } from "vitest";
import { seatbelt } from "../../src/shell/seatbelt.ts";

describe("the macOS profile", () => {
  const scratch = "/private/var/folders/ab/cd/T/kerf-shell-1";
  const place = {
    control: `${scratch}/control1`,
    temp: `${scratch}/tmp`,
    sharedTemps: ["/private/tmp", "/private/var/folders/ab/cd"],
  };
  const empty = { network: false, caches: [], pinned: [], frozen: [], hidden: [], readable: [], denied: [] };
  const prefixFor = (confinement) => seatbelt("sandbox-exec", { ...empty, ...confinement }, place).prefix;

  /** Reads the profile's file rules as the system is documented to: the last one that matches decides. */
  function allows(prefix, operation, path) {
    const valueOf = (name) => prefix.find((word) => word.startsWith(`${name}=`)).slice(name.length + 1);
    const filters = {
      subpath: (name) => `${path}/`.startsWith(`${valueOf(name)}/`),
      literal: (name) => path === valueOf(name),
      regex: (source) => new RegExp(source).test(path),
    };
    const decides = (line) => {
      const operations = line.match(/file-[\w*-]+/g) ?? [];
      const matches = [...line.matchAll(/\((subpath|literal|regex) (?:\(param |#)"([^"]+)"/g)];
      const isCovered = operations.some((each) => each === operation || each === "file-write*");
      if (line.includes("require-all")) {
        const [outer, ...holes] = matches.map(([, filter, argument]) => filters[filter](argument));
        return isCovered && outer && !holes.includes(true);
      }
      return isCovered && matches.some(([, filter, argument]) => filters[filter](argument));
    };
    return prefix.at(-1).split("\n").findLast(decides)?.startsWith("(allow") ?? false;
  }

  test("takes paths as parameters, so that no name can change it", () => {
    expect(prefixFor({ write: true, folders: ['/Users/a/b") (allow default) ("'] }).at(-1)).not.toContain(
      "allow default",
    );
  });

  test("opens the temporary folders, but no runner's folder, agent's socket or closed file", () => {
    const prefix = prefixFor({ write: true, folders: ["/Users/a/p"], frozen: ["/Users/a/p/.git/config"] });
    const open = ["/Users/a/p/x", "/private/tmp/x", "/private/var/folders/ab/cd/T/sh-thd-1", `${place.temp}/x`];
    const closed = [
      "/Users/a/x",
      "/Users/a/p/.git/config",
      `${place.control}/canary`,
      scratch,
      "/private/tmp/kerf-shell-2/control1/runner",
      "/private/tmp/com.apple.launchd.X/Listeners",
    ];
    expect([...open, ...closed].filter((path) => allows(prefix, "file-write-data", path))).toEqual(open);
  });

  test("leaves an exception to a denial as it would be without that", () => {
    const folders = ["/Users/a/p", "/Users/a/q"];
    const prefix = prefixFor({ write: true, folders, denied: ["/Users/a"], reopened: ["/Users/a/p", "/Users/a/docs"] });
    const paths = ["/Users/a/p/x", "/Users/a/q/x", "/Users/a/docs/x"];
    expect(paths.filter((path) => allows(prefix, "file-write-data", path))).toEqual(["/Users/a/p/x"]);
  });

  test("keeps a read-only project closed in /tmp, and the folders above it in place", () => {
    const prefix = prefixFor({ write: false, folders: ["/private/tmp/work/p"] });
    expect({
      writes: allows(prefix, "file-write-data", "/private/tmp/work/p/x"),
      renamesAbove: allows(prefix, "file-write-unlink", "/private/tmp/work"),
      removesBeside: allows(prefix, "file-write-unlink", "/private/tmp/work/x"),
    }).toEqual({ writes: false, renamesAbove: false, removesBeside: true });
  });
});
