// What each host needs to start a review.
import type { Configuration } from "../config/bounds.ts";
import { childEnvironment } from "../config/keys.ts";
import type { Prompt } from "../core/entries.ts";
import type { Profile } from "../profiles/profile.ts";
import { makeReviewProfile } from "../profiles/review.ts";
import { readChange } from "../workspace/git-change.ts";

/** Throws a UsageError where there is no repository, or no such `base`. */
export async function prepareReview(
  { env, project, settings }: Configuration,
  base: string | undefined,
  signal: AbortSignal,
): Promise<{ profile: Profile; prompt: Prompt }> {
  const variables = childEnvironment(env, { endpoints: settings.endpoints, env: {} });
  const place = { cwd: project.root, env: variables, writable: [project.top], signal };
  const profile = makeReviewProfile(await readChange(place, base));
  return { profile, prompt: { text: base ? `Review this branch against ${base}.` : "Review the uncommitted change." } };
}
