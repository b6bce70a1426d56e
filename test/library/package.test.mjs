import fs from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { bash, call, edit, read, write } from "../support/server.mjs";
import { hasSandbox, workspace } from "../support/workspace.mjs";
import { node, packedProject, TOP } from "./packed.mjs";

const project = packedProject();
const shipped = (path) => fs.readFileSync(join(project.installed, path), "utf8");
const manual = fs.readFileSync(join(TOP, "docs/library.md"), "utf8");
const BUGGY = {
  "sum.js": "exports.sum = (a, b) => a - b;\n",
  "test.js": 'require("node:assert").equal(require("./sum.js").sum(2, 3), 5);\n',
};

test.each([
  [".", ["run"], ["Entry", "Model", "Result", "RunOptions", "Tool"]],
  ["./core", ["runLoop"], ["Entry", "LoopOptions", "LoopResult", "Model", "Tool"]],
])("%s exports what is promised and no more", async (entry, values, types) => {
  const list = `console.log(Object.keys(await import("kerf-agent${entry.slice(1)}")).join())`;
  expect((await node([project.write("list.js", list)])).stdout.trim()).toBe(values.join());
  const declared = shipped(JSON.parse(shipped("package.json")).exports[entry].types);
  const names = [...declared.matchAll(/^export (?:type \{ (.*) \}|(?:declare )?\w+ (\w+)|(.*))/gm)].flatMap((match) =>
    (match[1] ?? match[2] ?? match[3]).split(", "),
  );
  expect(new Set(names)).toEqual(new Set([...values, ...types]));
});

test("nothing else can be imported, and the types hold no internals", async () => {
  await expect(node([project.write("deep.js", 'import "kerf-agent/dist/main.cjs";')])).rejects.toThrow("NOT_EXPORTED");
  const files = fs.readdirSync(join(project.installed, "dist/types"), { recursive: true });
  const types = files.filter((path) => path.endsWith(".d.ts")).map((path) => shipped(join("dist/types", path)));
  expect(types.join()).toContain("interface RunOptions");
  expect(types.join()).not.toMatch(/\b(interface|class|type) (State|Budget|Journal|Session|Run|Host)\b|NodeJS|"node:/);
});

test("the core imports nothing, and uses none of Node's globals", () => {
  expect(shipped("dist/core.js")).not.toMatch(/^import |\bimport\(|\brequire\(|\bprocess\.|\bBuffer\b/m);
});

test("CommonJS can require it", async () => {
  const program = 'console.log(typeof require("kerf-agent").run, typeof require("kerf-agent/core").runLoop)';
  expect((await node([project.write("old.cjs", program)])).stdout).toBe("function function\n");
});

test("the licences of bundled code ship, and the lockfile names no host", () => {
  expect(shipped("LICENSE")).toContain("MIT");
  for (const name of ["@anthropic-ai/sdk", "openai", "zod", "undici", "htmlparser2", "@pydantic/genai-prices"])
    expect(shipped("dist/LICENCES.txt")).toMatch(new RegExp(`^== ${name} .* ==\\n\\n\\s*\\S`, "m"));
  expect(fs.readFileSync(join(TOP, "package-lock.json"), "utf8")).not.toContain('"resolved"');
});

test.each(["messages", "responses", "chat"])("on %s, a run prints nothing and leaves nothing behind", async (wire) => {
  const here = workspace(BUGGY);
  const script = [
    call("grep", { pattern: "a - b" }),
    bash("sleep 600", { run_in_background: true }),
    "Soon.",
    "Started.",
  ];
  const server = await here.serve(script, { wire });
  const program = `
    const listeners = () => process.eventNames().map((name) => [String(name), process.listenerCount(name)]).join();
    const before = listeners();
    let during;
    const { run } = await import("kerf-agent");
    const { result } = await run("Go.", { allow: ["Bash"], limits: { seconds: 900 }, onText: () => (during = listeners()) });
    const kept = during === before && listeners() === before;
    console.log(result, kept);`;
  const printed = await node([project.write("quiet.js", program)], { cwd: here.root, env: server.env });
  expect(printed).toEqual({ stdout: "Started. true\n", stderr: "" });
  expect(server.requests.at(-1).results).toEqual([expect.stringContaining("sum.js:1:"), expect.stringMatching(/job/i)]);
});

test("an MCP server works through the shared bundle, and ends with the run", async () => {
  const here = workspace();
  const calc = { command: "node", args: [join(TOP, "test/extensions/mcp-server.mjs"), "usual"] };
  here.settings({ mcpServers: { calc } });
  const { env } = await here.serve([call("mcp__calc__double", { n: 21 }), ({ results }) => results[0]]);
  const program = 'import { run } from "kerf-agent"; console.log((await run("Go.", { allow: ["mcp__calc"] })).result);';
  const printed = await node([project.write("mcp.js", program)], { cwd: here.root, env });
  expect(printed).toEqual({ stdout: expect.stringContaining("42"), stderr: "" });
});

describe("the manual's examples", () => {
  const examples = [...manual.matchAll(/^## (.*)\n(?:(?!## |```).*\n)*```ts\n([^]*?)```/gm)];
  const fileOf = (title) => title.replaceAll(" ", "-");
  const compile = (files, options) => {
    const compilerOptions = { strict: true, exactOptionalPropertyTypes: true, target: "es2022", types: [], ...options };
    const config = project.write("tsconfig.json", JSON.stringify({ compilerOptions, files }));
    return node([join(TOP, "node_modules/typescript/bin/tsc"), "-p", config]).catch((error) => error);
  };
  const play = async (title, script) => {
    const here = workspace(BUGGY);
    const server = await here.serve(script);
    const { stdout } = await node([join(project.folder, `${fileOf(title)}.js`)], { cwd: here.root, env: server.env });
    return { here, stdout, requests: server.requests };
  };

  beforeAll(async () => {
    const files = examples.map(([, title, code]) => project.write(`${fileOf(title)}.ts`, code));
    expect((await compile(files, { module: "nodenext" })).stdout).toBe("");
  });

  test("are all run below", () => {
    const titles = ["Run a task", "Approve and abort", "Your own tools", "Your own model"];
    expect(examples.map(([, title]) => title)).toEqual(titles);
    expect(manual.match(/```\w/g)).toHaveLength(titles.length);
  });

  test("have types that refuse a mistake", async () => {
    const wrong = 'import { run } from "kerf-agent"; (await run("x", { mode: "yolo" })).receipt.nothing;';
    const { stdout } = await compile([project.write("wrong.ts", wrong)], { module: "preserve", noEmit: true });
    expect(stdout.match(/error TS\d+/g)).toEqual(["error TS2322", "error TS2339"]);
  });

  test.skipIf(!hasSandbox())("Run a task", async () => {
    const script = [read("sum.js"), edit("sum.js", "a - b", "a + b"), "Fixed.", "It subtracted."];
    const { stdout, requests } = await play("Run a task", script);
    expect(stdout).toBe("read_file: ok\nedit_file: ok\ncompleted [ 'sum.js' ]\nIt subtracted.\n");
    expect(requests.at(-1).raw).toContain("Make the failing test pass.");
  });

  test("Approve and abort", async () => {
    const { here, stdout, requests } = await play("Approve and abort", [write("new.txt", "tidy\n"), bash("rm sum.js")]);
    expect(stdout).toMatch(/write_file: [^]*\+tidy[^]*bash: [^]*rm sum\.js[^]*\[ 'bash' \]/);
    expect({ "new.txt": here.text("new.txt"), "sum.js exists": here.exists("sum.js") }).toEqual({
      "new.txt": "tidy\n",
      "sum.js exists": true,
    });
    expect(requests.at(-1).results[1]).toContain("Run no commands.");
  });

  test("Your own tools", async () => {
    const script = [call("read_ticket", { id: "8" }), call("read_ticket", { id: "7" }), (it) => it.results.join("|")];
    expect((await play("Your own tools", script)).stdout).toBe("There is no ticket 8.|sum(2, 3) gives -1\n");
  });

  test("Your own model", async () => {
    expect((await play("Your own model", [])).stdout).toBe("Messages so far: 3\n");
  });
});
