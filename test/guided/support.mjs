import { quickNpmWorkspace } from "../support/workspace.mjs";

export const fence = (code, language = "js") => `\`\`\`${language}\n${code}\n\`\`\``;
/** The open questions, but for the one that asks for steps. */
export const queriesOf = (run) =>
  run.log.flatMap(({ event, text, choices, examples }) => (event === "query" && !choices && !examples ? text : []));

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
function answering(script, answers, steps) {
  const known = Object.entries(structuredClone({ ...answers, ...USUAL, ...answers }));
  const remaining = Array.isArray(script) && [...script];
  return (request) => {
    const { response_format: form, messages } = request.body;
    if (messages[0].content.startsWith("Write each request as steps")) return steps;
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
  const run = (prompt, script, { answers = {}, steps = "mend", ...options } = {}) =>
    w.run(answers ? answering(script, answers, steps) : script, { prompt, wire: "chat", ...options });
  return { ...w, run };
}
