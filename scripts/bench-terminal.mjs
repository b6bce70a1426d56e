// Measures the built terminal in a pseudo-terminal, against a scripted model. Linux only.
//   First key: from the start of the process until a key that was waiting shows in the draft, beside `node -e 0`.
//   Frame cost: Kerf's processor time and output for one key, after more and more turns.
// Usage: node scripts/bench-terminal.mjs [RUNS]
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startServer } from "../test/support/server.mjs";
import { openPty, quoted } from "../test/terminal/pty.mjs";
import { KERF, makeEnvironment, median } from "./bench-setup.mjs";

const RUNS = Number(process.argv[2] ?? 15);
const TREE_FILES = 100_000;
const TURNS = [1, 10, 100];
const KEYS = 200;
const REPLY_LINES = 100;
const COMMAND = quoted([process.execPath, KERF]);

const top = mkdtempSync("/var/tmp/kerf-bench-");
const reply = Array.from({ length: REPLY_LINES }, (_, at) => `Line ${at} has **bold** and \`code\`.`).join("\n");
const server = await startServer(() => reply);
const env = makeEnvironment(top, server.url);

function tree(name, files) {
  for (let at = 0; at < files; at++) {
    const folder = join(top, name, `folder${Math.floor(at / 100)}`);
    if (at % 100 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `file${at}.js`), "");
  }
  return join(top, name);
}

/** Resolves to the time at which the output from now on first matches. */
function arrival(pty, pattern) {
  const from = pty.raw.length;
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`${pattern} never came:\n${pty.screen()}`)), 30_000);
    const check = () => {
      if (!pattern.test(pty.raw.slice(from))) return;
      clearTimeout(timer);
      pty.child.stdout.off("data", check);
      resolve(performance.now());
    };
    pty.child.stdout.on("data", check);
  });
}

/** The shell waits for a line, so that the clock starts when the process does. */
async function timed(cwd, command, pattern, afterwards) {
  const pty = openPty(`echo ready; read; ${command}`, { cwd, env });
  await pty.sees("ready");
  const [arrived, startedAt] = [arrival(pty, pattern), performance.now()];
  pty.send("\nQ");
  const ms = (await arrived) - startedAt;
  const more = await afterwards?.(pty);
  await pty.exited;
  await pty.close();
  return { ms, ...more };
}

async function completeAndLeave(pty) {
  await pty.sees("sandbox");
  const [arrived, startedAt] = [arrival(pty, /file7\d*\.js/), performance.now()];
  pty.send(" @file7");
  const completion = (await arrived) - startedAt;
  pty.send("\x15\x04");
  return { completion };
}

async function firstKey(label, cwd) {
  const [bare, kerf] = [[], []];
  for (let run = 0; run < RUNS; run++) {
    bare.push((await timed(cwd, `${quoted([process.execPath])} -e 0; echo ended`, /ended/)).ms);
    kerf.push(await timed(cwd, `exec ${COMMAND}`, /›\S* Q/, completeAndLeave));
  }
  const [node, key] = [median(bare), median(kerf.map(({ ms }) => ms))];
  const completion = median(kerf.map((run) => run.completion));
  console.log(
    `${label}: first key ${key.toFixed(0)} ms, node -e 0 ${node.toFixed(0)} ms, ${(key / node).toFixed(1)} times; ` +
      `@ completion ${completion.toFixed(0)} ms`,
  );
}

async function frameCost(cwd) {
  const pty = openPty(`echo $$ > ${top}/pid; exec ${COMMAND}`, { cwd, env });
  await pty.sees("/help for");
  const pid = readFileSync(join(top, "pid"), "utf8").trim();
  const processorMs = () => Number(readFileSync(`/proc/${pid}/schedstat`, "utf8").split(" ")[0]) / 1e6;
  let turns = 0;
  for (const wanted of TURNS) {
    for (; turns < wanted; turns++) {
      const ended = arrival(pty, /1 call[^]*\/help for/);
      pty.send("Go on.\r");
      await ended;
    }
    await sleep(300);
    const [written, costs] = [pty.raw.length, []];
    for (let key = 0; key < KEYS; key++) {
      const [drawn, before] = [arrival(pty, /\?2026l/), processorMs()];
      pty.send(key % 20 < 10 ? "x" : "\x7f");
      await drawn;
      await sleep(20);
      costs.push(processorMs() - before);
    }
    const bytes = Buffer.byteLength(pty.raw.slice(written)) / KEYS;
    console.log(
      `After ${turns * REPLY_LINES} lines: ${median(costs).toFixed(2)} ms and ${bytes.toFixed(0)} bytes a frame`,
    );
  }
  await pty.close();
}

try {
  mkdirSync(env.HOME);
  const small = tree("small", 10);
  const cold = await timed(small, `exec ${COMMAND}`, /›\S* Q/, completeAndLeave);
  console.log(`The very first start, with no code cache: first key ${cold.ms.toFixed(0)} ms. Medians of ${RUNS}:`);
  await firstKey("10 files", small);
  await firstKey(`${TREE_FILES} files`, tree("large", TREE_FILES));
  await frameCost(small);
} finally {
  server.close();
  rmSync(top, { recursive: true, force: true });
}
