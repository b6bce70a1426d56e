// A hook's `if`: a permission rule that narrows it to some calls.
import { familyOf, findRule, findToolRule, type Rule } from "../../permissions/rules.ts";
import type { Scope } from "../../tools/scope.ts";

/** Undefined where it can't be told what the call acts on. */
async function listSubjects(input: Record<string, unknown>, { root, home }: Scope): Promise<string[] | undefined> {
  const { command, url } = input;
  if (typeof command === "string") {
    const { commands, parsed } = (await import("../../shell/parse.ts")).parseLine(command, root, home);
    return parsed ? commands.flatMap(({ text, forms }) => [text, ...forms.map((words) => words.join(" "))]) : undefined;
  }
  const subject =
    typeof url === "string" && URL.canParse(url)
      ? new URL(url).hostname
      : (input.file_path ?? input.subagent_type ?? input.skill);
  return typeof subject === "string" ? [subject] : undefined;
}

/** `input` has Claude Code's field names. In doubt the hook runs. */
export async function meets(
  rule: Rule | undefined,
  names: readonly string[],
  input: Record<string, unknown>,
  scope: Scope,
): Promise<boolean> {
  if (!rule || findToolRule([rule], names)) return true;
  if (!names.map(familyOf).includes(rule.family)) return false;
  const subjects = await listSubjects(input, scope);
  return !subjects || findRule([rule], rule.family, subjects) !== undefined;
}
