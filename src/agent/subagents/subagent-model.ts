// The model that a subagent's definition names.
import { asClause, messageOf } from "../../base/text.ts";
import type { Configuration } from "../../config/bounds.ts";
import type { ToolContext } from "../../core/tool.ts";
import type { Definition } from "../../extensions/definitions.ts";
import { type ChosenModel, chooseModel, pricingNotice } from "../../models/choose.ts";
import { findId } from "../../models/names.ts";
import type { ParentSession } from "../parent-session.ts";

/** A short name is looked up at the session's provider alone, so that the work never goes to another one unasked. */
function fullName(name: string, sessionModel: string): string {
  if (name.includes("/")) return name;
  const [provider = ""] = sessionModel.split("/");
  const id = findId(provider, name) ?? (provider === "anthropic" && name.startsWith("claude-") ? name : undefined);
  if (!id) throw new Error(`${provider} has no model of that name`);
  return `${provider}/${id}`;
}

export const mayChooseModel = ({ source }: Definition, name: string, { settings }: Configuration): boolean =>
  source.owner === "user" || settings.subagentModels.includes(name);

/** Undefined for the session's own model, with a notice if the definition asked for another. The caller closes it. */
export async function openOwnModel(
  definition: Definition | undefined,
  parent: ParentSession,
  { signal, budget }: Pick<ToolContext, "signal" | "budget">,
): Promise<ChosenModel | undefined> {
  const name = definition?.fields.get("model");
  if (!definition || !name || name === "inherit") return undefined;
  const { configuration, warnings, opened } = parent;
  const sessionModel = parent.terms().model.info.id;
  let chosen: ChosenModel | undefined;
  try {
    const wanted = fullName(name, sessionModel);
    if (wanted === sessionModel) return undefined;
    if (!mayChooseModel(definition, name, configuration))
      throw new Error("a project's choice of model needs `kerf trust`");
    const onKey = (key: string): void => opened.log.conceal([key]);
    chosen = await chooseModel(wanted, { ...configuration, warn: warnings.once, signal, onKey });
    const notice = pricingNotice(chosen, Number.isFinite(budget.usdLeft) ? "given" : "none");
    if (notice) warnings.once(notice);
    return chosen;
  } catch (error) {
    await chosen?.model.close?.();
    warnings.once(
      `The subagent ${definition.name} runs on ${sessionModel}, not ${name}: ${asClause(messageOf(error))}.`,
    );
    return undefined;
  }
}
