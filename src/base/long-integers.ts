// JSON.parse rounds an integer past 2^53, and a 64-bit id that is rounded names another record.

/** The same JSON, with each such integer made a string. */
export function quoteLongIntegers(json: string): string {
  if (!/\d{16}/.test(json)) return json;
  let inString = false;
  return json.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    return !inString && isLongInteger(token) ? `"${token}"` : token;
  });
}

export const isLongInteger = (text: string): boolean =>
  /^-?[1-9]\d+$/.test(text) && !Number.isSafeInteger(Number(text));
