import { expect } from "vitest";
import { bash } from "../support/server.mjs";
import { eventually, workspace } from "../support/workspace.mjs";
import { ctrl, FULL, IDLE, occurrences, openTerminal, test } from "./terminal.mjs";

function expectModesRestored(t) {
  expect(t.emulator.modes).toMatchObject({
    bracketedPasteMode: false,
    wraparoundMode: true,
    mouseTrackingMode: "none",
  });
  for (const [on, off] of [
    ["\x1b[?25l", "\x1b[?25h"],
    ["\x1b[?2026h", "\x1b[?2026l"],
  ])
    expect(t.raw.lastIndexOf(off)).toBeGreaterThan(t.raw.lastIndexOf(on));
}

const signal = (name) => (t, w) => process.kill(Number(w.text("../pid")), name);
const WAYS_OUT = {
  "/exit, with keys still on their way": [(t) => t.send(`/exit\r${"\x1b[A".repeat(3000)}`), 0],
  "Ctrl-C twice": [(t) => t.send(ctrl("c").repeat(2)), 0],
  "Ctrl-D": [(t) => t.send(ctrl("d")), 0],
  SIGTERM: [signal("SIGTERM"), 143],
  "a thrown error": [signal("SIGUSR2"), 1],
};

test.each(Object.keys(WAYS_OUT))("%s during a turn leaves the terminal as it was", async (way) => {
  const [leave, code] = WAYS_OUT[way];
  const w = workspace();
  const preload = w.write(
    "../preload.cjs",
    `require("fs").writeFileSync("${w.top}/pid", String(process.pid));
     process.on("SIGUSR2", () => { throw new Error("A planted fault."); });`,
  );
  const shell = (kerf) =>
    `stty -g > ../before; ${kerf.replace(" ", ` -r ${preload} `)}; code=$?; stty -g > ../after;
     stty -icanon min 0 time 2; echo "code $code, $(wc -c) bytes left"`;
  const t = await openTerminal(w, [{ text: "Half a thou", stall: 3 }], { shell });
  await t.enter("Go.");
  await t.sees("Half a thou");
  leave(t, w);
  await t.sees("bytes left");
  expect(t.text()).toMatch(new RegExp(`kerf --resume \\w{8}\n(kerf: A planted fault.\n)?code ${code}, 0 bytes left$`));
  expect(w.text("../after")).toBe(w.text("../before"));
  expectModesRestored(t);
  expect(t.logs()[0].at(-1)).toMatchObject({ event: "stop", reason: "interrupted" });
});

test("Ctrl-Z hands a sound terminal to the shell, and fg brings the draft back", async () => {
  const w = workspace();
  const shell = (kerf) => `set -m; stty -g > ../before; ${kerf}; stty -g > ../after; echo Suspended; read; fg`;
  const t = await openTerminal(w, [], { shell });
  t.send(`Half${ctrl("z")}`);
  await t.sees(/^Suspended/m);
  expect(w.text("../after")).toBe(w.text("../before"));
  expectModesRestored(t);
  t.send("\r");
  await t.until(() => t.cursorLine() === "› Half" && t.emulator.modes.bracketedPasteMode);
  await t.turn(" done.");
  expect({ prompts: t.prompts(), idleRows: occurrences(t.text(), IDLE) }).toEqual({
    prompts: ["Half done."],
    idleRows: 1,
  });
});

test("closing the window ends the jobs and closes the log", async () => {
  const w = workspace();
  const script = [bash("echo $$ > pid; exec sleep 600", { run_in_background: true }), { text: "Half", stall: 3 }];
  const t = await openTerminal(w, script, { flags: FULL, spawned: true });
  await t.enter("Go.");
  await t.sees("Half");
  t.child.kill("SIGKILL");
  await eventually(() => t.logs()[0].at(-1).event === "stop");
  await eventually(() => !w.sh(`ps -o args= -p ${w.text("pid").trim()} || true`).includes("sleep 600"));
});

test("leaving names the jobs that it stops", async () => {
  const inBackground = (command) => bash(command, { run_in_background: true });
  const t = await openTerminal(workspace(), [inBackground("true"), inBackground("sleep 600")], {
    flags: FULL,
    spawned: true,
  });
  await t.turn("Go.");
  await t.enter("/exit");
  await t.exited;
  expect(t.raw.match(/Stopped: [\w ]+/g)).toEqual(["Stopped: sleep 600"]);
});

test("a wrong call ends with its cause and exit code 2", async () => {
  const t = await openTerminal(workspace(), [], {
    flags: ["--deny", "Bash(rm"],
    spawned: true,
    ready: "is not a rule",
  });
  expect(await t.exited).toBe(2);
  expectModesRestored(t);
});

test("a prompt on the command line is sent at once, and with no terminal it is a run of its own", async () => {
  const w = workspace();
  const t = await openTerminal(w, ["Hello there."], { flags: ["Say", "hello."], spawned: true, ready: "Hello there." });
  expect(t.prompts()).toEqual(["Say hello."]);
  expect(await w.kerf(["Say hello."], ["Hello there."])).toMatchObject({ code: 0, stdout: "Hello there.\n" });
});
