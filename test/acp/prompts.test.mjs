import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { PIXEL } from "../extensions/mcp-server.mjs";
import { bash, call, read, write } from "../support/server.mjs";
import { eventually, workspace } from "../support/workspace.mjs";
import { choosing, startEditor } from "./editor.mjs";

const image = (data) => ({ type: "image", mimeType: "image/jpeg", data });
const link = (uri) => ({ type: "resource_link", name: "link", uri });
const embedded = (uri, contents) => ({ type: "resource", resource: { uri, ...contents } });

test("images, links and the editor's own text reach the model", async () => {
  const w = workspace({ "my notes.txt": "LINKED-TEXT\n", other: "NAMED-IN-THE-BUFFER" });
  const uri = (name) => pathToFileURL(w.path(name)).href;
  const editor = await startEditor(w);
  await editor.prompt(
    await editor.open(),
    "Compare",
    link(uri("my notes.txt")),
    "with",
    embedded(`${uri("a.py")}#L3:4`, { text: "UNSAVED-TEXT @other" }),
    link("https://example.com/spec"),
    image(PIXEL),
    embedded(uri("shot.png"), { blob: PIXEL }),
  );
  const blocks = editor.requests[0].body.messages[0].content;
  const text = blocks.map((block) => block.text).join("\n");
  expect(text).toContain("Compare my notes.txt with a.py#L3-4 https://example.com/spec");
  expect(text).toContain("1|LINKED-TEXT");
  expect(text).not.toContain("NAMED-IN-THE-BUFFER");
  expect(text).toContain("```\nUNSAVED-TEXT @other\n```");
  expect(blocks.flatMap(({ source }) => source?.media_type ?? [])).toEqual(["image/png", "image/png"]);
});

test("a prompt with a part that can't be sent is refused whole, with the cause", async () => {
  const editor = await startEditor(workspace());
  const sessionId = await editor.open();
  const refused = (block, cause) => expect(editor.prompt(sessionId, "look", block)).rejects.toThrow(cause);
  await refused(image(PIXEL.slice(0, 40)), "damaged image");
  await refused(image("AAAA"), "PNG, JPEG");
  await refused({ type: "audio", mimeType: "audio/wav", data: "AAAA" }, "no audio");
  expect(editor.requests).toEqual([]);
});

test("a denied file stays out of a prompt, whether the editor links it or sends its text", async () => {
  const w = workspace({ ".env": "HIDDEN-VALUE" });
  const uri = pathToFileURL(w.path(".env")).href;
  const editor = await startEditor(w, [], { flags: ["--deny", "Read(.env)"] });
  await editor.prompt(await editor.open(), "look", link(uri), embedded(uri, { text: "HIDDEN-VALUE" }));
  expect(editor.requests[0].raw).not.toContain("HIDDEN-VALUE");
  expect(editor.said()).toContain("Not attached: a rule denies .env.");
});

test("commands are announced after the session's id, again when they change, and the user's own run", async () => {
  const w = workspace({ ".kerf/commands/greet.md": "Greet $ARGUMENTS warmly" });
  const editor = await startEditor(w);
  const sessionId = await editor.open();
  const names = () =>
    editor.of("available_commands_update").map((update) => update.availableCommands.map(({ name }) => name));
  await eventually(() => names().length === 1);
  expect(JSON.parse(editor.lines[1]).result.sessionId).toBe(sessionId);
  expect(names()[0]).toEqual(expect.arrayContaining(["undo", "compact", "greet"]));

  w.write(".kerf/commands/later.md", "Later");
  await editor.prompt(sessionId, "/greet Ada");
  expect(editor.requests[0].raw).toContain("Greet Ada warmly");
  expect(names()[1]).toContain("later");
  await expect(editor.prompt(sessionId, "/gret")).rejects.toThrow("Did you mean /greet?");
  await expect(editor.prompt(sessionId, "/udno")).rejects.toThrow("Did you mean /undo?");
  await expect(editor.prompt(sessionId, "/chek npm test")).rejects.toThrow("Did you mean /check?");
  await editor.prompt(sessionId, "/app holds the code");
  expect(editor.requests).toHaveLength(2);
  await expect(editor.prompt(sessionId, "/undo all")).rejects.toThrow("takes nothing");
});

test("/diff shows a turn, /undo asks and takes it back, and /redo restores it, with no request", async () => {
  const w = workspace();
  const editor = await startEditor(w, [write("a.txt", "one\n")]);
  const sessionId = await editor.open();
  await editor.prompt(sessionId, "/undo");
  expect(editor.said()).toBe("There is nothing to undo in this session.");
  await editor.prompt(sessionId, "make it");
  await editor.prompt(sessionId, "/diff");
  expect(editor.said()).toMatch(/```diff\n[^]*\+one\n```$/);

  const existsAfter = async (command, kind) => {
    editor.answer = choosing(kind);
    await editor.prompt(sessionId, command);
    return w.exists("a.txt");
  };
  expect(await existsAfter("/undo", "reject_once")).toBe(true);
  expect(await existsAfter("/undo", "allow_once")).toBe(false);
  expect(await existsAfter("/redo")).toBe(true);
  expect(editor.requests).toHaveLength(2);
});

test("the other commands do what they do in the terminal", async () => {
  const w = workspace({ "a.txt": "the fact\n" });
  const finish = call("finish", { answer: "SIDE-ANSWER", citations: [{ path: "a.txt", start_line: 1, end_line: 1 }] });
  const job = bash("sleep 60", { run_in_background: true });
  const script = [job, "Started.", read("a.txt"), finish, "THE-SUMMARY"];
  const editor = await startEditor(w, script, { flags: ["--permission-mode", "danger-full-access"] });
  const sessionId = await editor.open();
  const say = async (text) => {
    editor.updates.length = 0;
    await editor.prompt(sessionId, text);
    return editor.said();
  };
  await expect(say("/compact")).rejects.toThrow("nothing to compact");
  await say("start it");
  expect(await say("/jobs")).toMatch(/1 {2}running.*sleep 60/);
  expect(await say("/jobs kill 1")).toContain("Stopped job 1.");
  expect(await say("/jobs")).toMatch(/1 {2}stopped/);
  expect(await say("/context")).toContain("tool definitions");
  expect(await say("/status")).toMatch(/mode +danger-full-access/);
  expect(await say("/ask what is it?")).toMatch(/SIDE-ANSWER[^]*a\.txt:1/);
  expect(await say("/compact")).toContain("Compacted");
  expect(editor.requests.at(-1).raw).toContain("SIDE-ANSWER");
  expect(await say("/cost")).toMatch(/\$0\.0\d+/);
  expect(await say("/trace")).toContain("start it");
  await say("/model anthropic/claude-haiku-4-5");
  expect(editor.of("config_option_update")[0].configOptions[1].currentValue).toBe("anthropic/claude-haiku-4-5");
  await say("/mode ask");
  await say("/init");
  expect(editor.requests.at(-1).raw).toContain("Draft AGENTS.md");
  await say("/plan THE-TASK");
  expect(editor.of("current_mode_update")).toMatchObject([{ currentModeId: "plan" }]);
  expect(editor.requests.at(-1).raw).toContain("THE-TASK");
});

test("/ask is under the rules of --settings", async () => {
  const w = workspace({ ".env": "PRIVATE=1\n" });
  const flags = ["--settings", JSON.stringify({ permissions: { deny: ["Read(.env)"] } }), "--max-turns", "3"];
  const editor = await startEditor(w, [call("read_file", { path: ".env" }), "No.", "No."], { flags });
  await editor.prompt(await editor.open(), "/ask what is set?");
  expect(editor.calls()[0]).toMatchObject({ kind: "read", status: "failed" });
  expect(editor.requests.map(({ raw }) => raw).join()).not.toContain("PRIVATE");
});

test("/check sets what a turn is judged by, and each turn ends in its verdict", async () => {
  const w = workspace();
  const script = [write("a.txt", "x"), "Made.", write("b.txt", "x"), "Made."];
  const editor = await startEditor(w, script, { flags: ["--permission-mode", "danger-full-access"] });
  const sessionId = await editor.open();
  const verdictAfter = async (command) => {
    await editor.prompt(sessionId, command);
    return (await editor.prompt(sessionId, "make it"))._meta.kerf.receipt.verdict;
  };
  expect(await verdictAfter("/check test -f a.txt")).toBe("verified");
  expect(editor.said()).toMatch(/Verdict: verified/i);
  expect(await verdictAfter("/check off")).toBe("unchecked");
});

test("/review reviews the uncommitted change, unless the user has a command of that name", async () => {
  const w = workspace({ "a.txt": "old\n" });
  w.commit();
  w.write("a.txt", "CHANGED-LINE\n");
  const editor = await startEditor(w);
  const sessionId = await editor.open();
  await editor.prompt(sessionId, "/review");
  expect(editor.requests[0].raw).toContain("CHANGED-LINE");
  w.write(".kerf/commands/review.md", "MY-OWN-REVIEW");
  await editor.prompt(sessionId, "/review");
  expect(editor.requests.at(-1).raw).toContain("MY-OWN-REVIEW");
  expect(editor.requests.at(-1).raw).not.toContain("CHANGED-LINE");
  await editor.prompt(sessionId, "/kerf:review");
  expect(editor.requests.at(-1).raw).toContain("CHANGED-LINE");
});
