// A session's models, cheapest first, each with its terms. Most sessions have one.
import type { Model } from "../../core/model.ts";
import { chooseModels, closeModels, type ModelChoice, nameModels, suppliedModel } from "../../models/choose.ts";
import type { Profile } from "../../profiles/profile.ts";
import { checkLadder } from "../../strategies/choose.ts";
import type { SessionOptions } from "../options.ts";
import { type RunSettings, settleRunSettings } from "./run-settings.ts";

export class Ladder {
  rungs: RunSettings[] = [];
  /** The place of the model at work. Between turns it is the first. */
  at = 0;

  get current(): RunSettings {
    return this.rungs[this.at] as RunSettings;
  }

  /** As `--model` takes it. */
  get name(): string {
    return nameModels(this.rungs);
  }

  /** Undefined for one model. */
  get ids(): string[] | undefined {
    return this.rungs.length > 1 ? this.rungs.map(({ model }) => model.info.id) : undefined;
  }

  /** Throws a UsageError, and keeps the old models, if one of the new ones can't be used. */
  async replace(wanted: string | Model, choice: ModelChoice, profile: Profile, options: SessionOptions): Promise<void> {
    const chosen = typeof wanted === "string" ? await chooseModels(wanted, choice) : [suppliedModel(wanted, choice)];
    const former = this.rungs;
    try {
      checkLadder(chosen, options);
      this.rungs = chosen.map((each) => settleRunSettings(profile, options, choice.settings, each));
    } catch (error) {
      await closeModels(chosen);
      throw error;
    }
    this.at = 0;
    for (const notice of new Set(this.rungs.flatMap(({ notices }) => notices))) choice.warn(notice);
    await closeModels(former);
  }

  change(revise: (terms: RunSettings) => RunSettings): void {
    this.rungs = this.rungs.map(revise);
  }

  close(): Promise<void> {
    return closeModels(this.rungs);
  }
}
