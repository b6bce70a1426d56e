// The limits and effort that a run gets, from the profile, the options, the settings and the model.
import { dollars } from "../../base/text.ts";
import type { Settings } from "../../config/settings/load.ts";
import type { Limits } from "../../core/entries.ts";
import type { Effort } from "../../core/model.ts";
import { nearestEffort } from "../../core/wire-traits.ts";
import { type ChosenModel, pricingNotice } from "../../models/choose.ts";
import type { Profile } from "../../profiles/profile.ts";
import { type Searcher, worstSearchUsd } from "../../tools/web-search.ts";
import type { SessionOptions } from "../options.ts";

export interface RunSettings extends ChosenModel {
  limits: Limits;
  effort?: Effort;
  searcher?: Searcher;
  /** What the user should know of them. */
  notices: string[];
}

/** Says what is sent in place of an effort that the model does not take. */
export function effortNotice({ model: { info } }: ChosenModel, wanted: Effort | undefined): string | undefined {
  const sent = nearestEffort(wanted, info.traits);
  if (sent === wanted) return undefined;
  return sent
    ? `${info.id} does not take the effort ${wanted}, so it gets ${sent}.`
    : `${info.id} takes no effort, so none is sent.`;
}

/** A search is offered only if its worst case fits the dollar limit. */
function makeSearcher({ model, traits: { search } }: ChosenModel, usd = Infinity): Searcher | undefined {
  const searcher = search && { model, terms: search };
  return searcher && worstSearchUsd(searcher) <= usd ? searcher : undefined;
}

/** Only a user who has allowed searches by a flag would miss the tool. */
function searchNotice({ model, traits: { search } }: ChosenModel, { allow = [] }: SessionOptions): string | undefined {
  if (!search || !allow.some((rule) => /\bweb_?search\b/i.test(rule))) return undefined;
  const worstUsd = worstSearchUsd({ model, terms: search });
  const cost = Number.isFinite(worstUsd) ? `up to ${dollars(worstUsd)}` : "any amount";
  return `web_search is not offered under this dollar limit: with ${model.info.id}, one search could cost ${cost}.`;
}

/** Throws for a dollar limit that can't be kept. */
export function settleRunSettings(
  profile: Profile,
  options: SessionOptions,
  settings: Settings,
  chosen: ChosenModel,
): RunSettings {
  const { limits: given = {} } = options;
  const { limits: defaults } = profile;
  const { guided, isLocal, pricing, takesEffort } = chosen.traits;
  const localSeconds = isLocal && given.seconds === undefined ? profile.localSeconds : undefined;
  const limits = {
    calls: given.calls ?? defaults.calls,
    usd: given.usd ?? (pricing === "unknown" ? undefined : defaults.usd),
    seconds: given.seconds ?? localSeconds ?? defaults.seconds,
  };
  const profileEffort = profile.effort ? (takesEffort ? profile.effort : undefined) : settings.effort;
  // A narrow question needs no thought, and on a laptop a thought takes minutes.
  const usualEffort = guided && isLocal ? (settings.effort ?? "none") : profileEffort;
  const effort = options.effort === null ? undefined : (options.effort ?? usualEffort);
  const searcher = makeSearcher(chosen, limits.usd);
  const notices = [
    pricingNotice(chosen, given.usd === undefined ? (defaults.usd ? "default" : "none") : "given"),
    localSeconds ? `The model runs on this machine, so the time limit is ${localSeconds} s.` : undefined,
    // A profile's effort is not the user's wish.
    options.effort || !profile.effort ? effortNotice(chosen, effort) : undefined,
    searcher ? undefined : searchNotice(chosen, options),
  ];
  return {
    ...chosen,
    limits,
    effort,
    searcher,
    notices: notices.filter((notice) => notice !== undefined),
  };
}

/** For the start of a run. A run keeps one price, which its log records and a replay counts with. */
export function withCurrentPrice(settings: RunSettings): RunSettings {
  const price = settings.findCurrentPrice?.();
  if (!price) return settings;
  const model = { ...settings.model, info: { ...settings.model.info, price } };
  return { ...settings, model, searcher: settings.searcher && { ...settings.searcher, model } };
}
