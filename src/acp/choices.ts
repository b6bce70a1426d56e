// What the editor's pickers offer: the mode, the model and its effort.
import type { SessionConfigOption, SessionConfigSelectOption, SessionModeState } from "@agentclientprotocol/sdk";
import { listEfforts, MODE_NOTES, modeOf, USUAL_EFFORT } from "../agent/hosting/controls.ts";
import type { Session } from "../agent/session.ts";
import { describeModel, type ReachableModel } from "../models/reachable.ts";

/** None for a model that takes no effort. */
function effortOption(session: Session): SessionConfigOption[] {
  const levels = listEfforts(session);
  if (levels.length === 0) return [];
  const currentValue = session.effort ?? USUAL_EFFORT;
  const options = [...new Set([USUAL_EFFORT, ...levels, currentValue])].map((value) => ({ value, name: value }));
  return [{ type: "select", id: "effort", category: "thought_level", name: "Effort", currentValue, options }];
}

function modelOptions(models: readonly ReachableModel[], current: string): SessionConfigSelectOption[] {
  const options = models.map((model) => {
    const description = Object.values(describeModel(model)).filter(Boolean).join(" · ");
    return { value: model.name, name: model.name, description };
  });
  return models.some(({ name }) => name === current) ? options : [{ value: current, name: current }, ...options];
}

/** The mode is there twice: older editors know only `modes`. */
export function listChoices(
  session: Session,
  models: readonly ReachableModel[],
): { modes: SessionModeState; configOptions: SessionConfigOption[] } {
  const availableModes = Object.entries(MODE_NOTES).map(([id, note]) => ({
    id,
    name: id,
    description: `Kerf ${note}`,
  }));
  const model = session.modelName;
  return {
    modes: { currentModeId: modeOf(session), availableModes },
    configOptions: [
      {
        type: "select",
        id: "mode",
        category: "mode",
        name: "Mode",
        currentValue: modeOf(session),
        options: availableModes.map(({ id, ...words }) => ({ value: id, ...words })),
      },
      {
        type: "select",
        id: "model",
        category: "model",
        name: "Model",
        currentValue: model,
        options: modelOptions(models, model),
      },
      ...effortOption(session),
    ],
  };
}
