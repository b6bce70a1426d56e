import { expandHome } from "../../workspace/paths.ts";
import type { CommandHost } from "./host.ts";

export const unquoted = (text: string): string => text.replace(/^(["'])(.*)\1$/s, "$2");

/** A path as people type, complete or drop one: with `~`, in quotes, or with its spaces escaped. */
export const readPath = ({ sessions }: CommandHost, typed: string): string =>
  expandHome(unquoted(typed).replaceAll("\\ ", " "), sessions.env.home);
