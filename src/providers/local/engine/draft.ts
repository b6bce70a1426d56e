// A model that edits code mostly copies it from its prompt. Checking several guessed tokens in one pass is faster than
// writing them one by one, and changes nothing in what is written: a guess counts only if the model samples it too.

/** A shorter match is too often a coincidence, and a wrong guess costs time. */
const SHORTEST_MATCH = 3;
/** From a match this long on, the model is plainly copying. */
const SURE_MATCH = 8;
/** With the token before it, a draft fills one or two of the groups of four in which a CPU multiplies. */
const SHORT_DRAFT = 3;
const LONG_DRAFT = 7;
const LONGEST_COMPARED = 32;

/** What came next where the end of `tokens` appeared before: at the longest such match, and of those the latest. */
export function guessDraft(tokens: readonly number[]): number[] {
  const last = tokens.length - 1;
  let best = { end: 0, length: 0 };
  for (let end = last - 1; end >= 0 && best.length < LONGEST_COMPARED; end--) {
    let length = 0;
    while (length < LONGEST_COMPARED && length <= end && tokens[end - length] === tokens[last - length]) length++;
    if (length > best.length) best = { end, length };
  }
  if (best.length < SHORTEST_MATCH) return [];
  const next = best.end + 1;
  return tokens.slice(next, next + (best.length >= SURE_MATCH ? LONG_DRAFT : SHORT_DRAFT));
}
