import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { startEditor } from "../acp/editor.mjs";
import { call } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";
import { openTerminal, test as terminalTest } from "../terminal/terminal.mjs";
import { ASKING, SCHEMA } from "./asking-server.mjs";

const book = call("mcp__desk__book");
const FILLED = { action: "accept", content: { seats: 4, room: "s", host: "Ada" } };
const answersIn = ({ requests }) => requests.at(-1).results.map((text) => JSON.parse(text));

function withDesk() {
  const w = workspace();
  w.settings(ASKING);
  return w;
}

test("with no user at hand, a server is told so", async () => {
  expect((await withDesk().run([book])).results).toEqual(["Nobody to ask."]);
});

test("an editor shows a server's form, and the call's time limit waits for the user", async () => {
  const editor = await startEditor(withDesk(), [book, book], { capabilities: { elicitation: { form: {} } } });
  const answers = [
    () => sleep(1600, { action: "accept", content: { seats: 4, room: "s" } }),
    () => ({ action: "decline" }),
  ];
  editor.fillIn = () => answers.shift()();
  await editor.prompt(await editor.open(), "go");
  expect(editor.questions[0]).toMatchObject({ message: "MCP server desk asks: Book a room", requestedSchema: SCHEMA });
  expect(answersIn(editor)).toEqual([FILLED, { action: "decline" }]);
});

test("an editor's answer that does not fit is asked for again, and never sent", async () => {
  const editor = await startEditor(withDesk(), [book, book], { capabilities: { elicitation: { form: {} } } });
  const seats = [0, 4];
  editor.fillIn = () => ({ action: "accept", content: { seats: seats.shift() ?? 0, room: "s" } });
  await editor.prompt(await editor.open(), "go");
  expect(editor.questions[1].message).toContain("seats must be >= 1");
  expect(answersIn(editor)).toEqual([FILLED, { action: "cancel" }]);
});

terminalTest("the terminal asks for each field until it fits, and sends nothing without a yes", async () => {
  const t = await openTerminal(withDesk(), [book, book, "Booked."]);
  await t.enter("Go.");
  await t.answer("Answer desk?", "1");
  await t.sees("Seats", t.screen);
  t.send("0");
  await t.sees(/› 0/, t.screen);
  t.send("\r");
  await t.sees("Seats must be >= 1");
  t.send("4");
  await t.sees(/› 4/, t.screen);
  t.send("\r");
  await t.answer("2. South", "2");
  await t.sees("room: South");
  await t.sees("host (default: Ada)", t.screen);
  t.send("\r");
  await t.answer("Send these answers to desk?", "1");
  await t.answer("Answer desk?", "2");
  await t.sees("Booked.");
  expect(answersIn(t)).toEqual([FILLED, { action: "decline" }]);
});
