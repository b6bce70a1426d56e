import fs from "node:fs";
import { join } from "node:path";
import { call } from "../support/server.mjs";
import { eventually } from "../support/workspace.mjs";

export const LIST = "one\n2\n3\n4\n5\n6\nseven\n";

export const coding = (prompt, more) => call("task", { prompt, kind: "coding", ...more });
export const inBackground = (prompt) => coding(prompt, { run_in_background: true });
const isChild = ({ body }) => !body.tools.some(({ name }) => name === "task");
export const forksLeft = (w) =>
  fs.existsSync(join(w.kerfHome, "forks")) ? fs.readdirSync(join(w.kerfHome, "forks")) : [];

/** Plays `parent` to the session's agent, and each of `children` to the subagent whose task is its name. */
export function team(parent, children) {
  const scripts = new Map(Object.entries({ parent, ...children }).map(([name, script]) => [name, [...script]]));
  return (request) => {
    const task = JSON.stringify(request.body.messages[0]);
    request.agent = isChild(request) ? Object.keys(children).find((name) => task.includes(name)) : "parent";
    const next = scripts.get(request.agent).shift() ?? "done";
    return typeof next === "function" ? next(request) : next;
  };
}

/** A reply that waits until something holds. */
export const once = (holds, reply) => () => eventually(holds, 25).then(() => reply);

/** Makes replies that each wait until this many of them have been asked for. */
export function meeting(size) {
  let arrived = 0;
  return (reply) => () => {
    arrived++;
    return once(() => arrived >= size, reply)();
  };
}

/** The results that an agent of `team` was last sent. */
export const resultsOf = (requests, name) => requests.findLast(({ agent }) => agent === name).results;
