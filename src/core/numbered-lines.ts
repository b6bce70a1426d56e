/** What `read_file` puts before a line. */
export const GUTTER = /^\d+\|/;

/** The lines in a result of `read_file` that have a number. All do, unless the result was made lean. */
export const numberedLines = (output: string): [number, string][] =>
  [...output.matchAll(/(?:^|\n)(\d+)\|([^\n]*)/g)].map(([, number, text = ""]) => [Number(number), text]);
