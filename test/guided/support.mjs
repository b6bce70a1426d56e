import { quickNpmWorkspace } from "../support/workspace.mjs";

export const fence = (code, language = "js") => `\`\`\`${language}\n${code}\n\`\`\``;
/** The open questions. */
export const queriesOf = (run) =>
  run.log.flatMap(({ event, text, choices }) => (event === "query" && !choices ? text : []));

export const EDIT = { "What kind of request": "edit" };
export const QUESTION = { "What kind of request": "question" };
const ALL_DONE = "Every part of the request is done";
export const PART_LEFT = "One part of the request is missing";
const USUAL = {
  "What kind of request": "bug",
  "What kind of change": "other",
  "Compare that with the request": ALL_DONE,
  "which other file": "none",
};

/** Closed questions are answered by their words, and with "no" if none fit. A list gives one answer each time. */
function answering(script, answers) {
  const known = Object.entries(structuredClone({ ...answers, ...USUAL, ...answers }));
  const remaining = Array.isArray(script) && [...script];
  return (request) => {
    const { response_format: form, messages } = request.body;
    if (!form) {
      const next = remaining ? (remaining.shift() ?? "done") : script;
      return typeof next === "function" ? next(request) : next;
    }
    const [, answer = "no"] = known.find(([words]) => messages.at(-1).content.includes(words)) ?? [];
    return Array.isArray(answer) ? answer.shift() : answer;
  };
}

/** A workspace whose scripted model is guided. With `answers: null`, the script answers the closed questions too. */
export function guidedWorkspace(files, settings = {}) {
  const w = quickNpmWorkspace(files);
  w.settings({ models: { "compat/scripted": { guided: true } }, ...settings });
  const run = (prompt, script, { answers = {}, ...options } = {}) =>
    w.run(answers ? answering(script, answers) : script, { prompt, wire: "chat", ...options });
  return { ...w, run };
}
