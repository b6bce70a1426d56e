import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { autoChoice, autoChoices, autoOffer } from "../../src/models/local-choice.ts";
import { parseHubName, pickFiles } from "../../src/providers/local/hub.ts";
import { eventually, workspace } from "../support/workspace.mjs";
import { listen, scriptedNpm, startHub, weights } from "./support.mjs";

const FILE = "tiny-Q4_K_M.gguf";
const FILES = { "mmproj-Q4_K_M.gguf": weights("p"), "tiny-Q8_0.gguf": weights("eight"), [FILE]: weights("four-bits") };

async function setUp(options, files = FILES) {
  const [w, hub] = [workspace(), await startHub(files, options)];
  const npm = scriptedNpm(w);
  const folder = join(w.kerfHome, "models/maker/tiny");
  const run = (model = "maker/tiny", { env, meanwhile } = {}) =>
    w.kerf(["-p", "hello", "--model", `local/${model}`], [], {
      env: { ...npm, HF_ENDPOINT: hub.url, ...env },
      meanwhile,
    });
  const holds = (name) => fs.readFileSync(join(folder, name)).equals(files[name]);
  return { w, hub, run, folder, holds };
}

const halfThen = (end) => (response, bytes, count) =>
  count > 1 ? response.end(bytes) : response.write(bytes.subarray(0, 150_000), () => end(response));

test("the size comes first, the four-bit file is fetched, and the next run needs no hub", async () => {
  const { hub, run, folder, holds } = await setUp();
  const first = await run();
  expect(first).toMatchObject({ code: 0, stdout: "done\n" });
  expect(first.stderr).toMatch(/^kerf: Downloading tiny-Q4_K_M\.gguf \(1 MB\) from 127/);
  expect({ files: fs.readdirSync(folder), isWhole: holds(FILE) }).toEqual({ files: [FILE], isWhole: true });
  hub.close();
  expect(await run()).toMatchObject({ code: 0, stdout: "done\n" });
});

test("local/auto asks for the repository that fits this machine", async () => {
  const { hub, run } = await setUp();
  expect((await run("auto")).code).toBe(0);
  expect(hub.requests[0].url).toContain(autoChoice().repository);
  for (const gib of [7.6, 15.5, 31, 62]) expect(autoChoice(gib * 2 ** 30).gigabytes).toBeLessThan(gib / 2);
  expect(autoChoice(2 ** 30)).toEqual(autoChoice(7.6 * 2 ** 30));
});

test.each([
  { refused: "listing", refuses: /unsloth/ },
  { refused: "file", refuses: /unsloth.*resolve/ },
])("local/auto names each refused $refused, goes on down its list, and then needs no hub", async ({ refuses }) => {
  const { w, hub, run } = await setUp({ refuses });
  const { code, stderr } = await run("auto");
  const repositories = autoChoices().map(({ repository }) => repository);
  const named = [...stderr.matchAll(/kerf: (\S+) can't be had: \S+ answered 403\. Trying/g)].map(([, name]) => name);
  expect({ code, named }).toEqual({ code: 0, named: repositories.slice(0, -1) });
  expect(fs.existsSync(join(w.kerfHome, "models/HuggingFaceTB/SmolLM3-3B", FILE))).toBe(true);
  hub.close();
  expect(await run("auto")).toMatchObject({ code: 0, stderr: expect.not.stringContaining("unsloth") });
});

test("local/auto is offered as a download only until it has settled on a model", async () => {
  const { w, run } = await setUp({ refuses: /unsloth/ });
  const env = { KERF_MODEL: "", ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "" };
  await run("HuggingFaceTB/SmolLM3-3B");
  expect((await w.kerf(["-p", "hello"], [], { env })).stderr).toContain(`downloads about ${autoChoice().gigabytes} GB`);
  await run("auto");
  expect((await w.kerf(["-p", "hello"], [], { env })).stderr).toContain("is downloaded already");
  expect(autoOffer(w).name).toBe("SmolLM3-3B");
});

test("local/auto fails with the last reason when all are refused, and does not go on after a broken network", async () => {
  const { hub, run } = await setUp({ refuses: /./ });
  expect(await run("auto")).toMatchObject({ code: 1, stderr: expect.stringMatching(/SmolLM3-3B could not be.*403/) });
  hub.close();
  expect(await run("auto")).toMatchObject({ code: 1, stderr: expect.not.stringContaining("SmolLM3") });
});

test("a lesser model that was fetched by name serves local/auto only while a better one is out of reach", async () => {
  const { w, run } = await setUp();
  await run("HuggingFaceTB/SmolLM3-3B");
  const gone = await listen(() => {});
  gone.close();
  const offline = await run("auto", { env: { HF_ENDPOINT: gone.url } });
  expect(offline).toMatchObject({ code: 0, stderr: expect.stringContaining("Using HuggingFaceTB/SmolLM3-3B") });
  await run("auto");
  expect(fs.existsSync(join(w.kerfHome, "models", autoChoice().repository, FILE))).toBe(true);
});

test("HF_TOKEN goes to the hub, and not to where it redirects", async () => {
  const { hub, run } = await setUp();
  await run("maker/tiny", { env: { HF_TOKEN: "hf_dummy_token_value" } });
  expect(hub.requests.map(({ headers }) => headers.authorization)).toEqual(
    Array(2).fill("Bearer hf_dummy_token_value"),
  );
  expect(hub.downloads.map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

test.each([true, false])("a broken download goes on by itself (the server takes ranges: %s)", async (ranges) => {
  const { hub, run, holds } = await setUp({ ranges, send: halfThen((response) => response.socket.end()) });
  expect((await run()).code).toBe(0);
  expect(hub.downloads).toHaveLength(2);
  expect(holds(FILE)).toBe(true);
});

test("an interrupt keeps what has arrived, and the next run fetches only the rest", async () => {
  const { hub, run, folder, holds } = await setUp({ send: halfThen(() => {}) });
  const arrived = () => fs.readdirSync(folder).map((name) => fs.statSync(join(folder, name)).size)[0];
  const stopped = await run("maker/tiny", {
    meanwhile: (child) =>
      eventually(() => hub.downloads.length > 0 && arrived() === 150_000).then(() => child.kill("SIGINT")),
  });
  expect(stopped.stderr).toContain("Stopped setting up local/maker/tiny");
  expect((await run()).code).toBe(0);
  expect({ range: hub.downloads[1].headers.range, isWhole: holds(FILE) }).toEqual({
    range: "bytes=150000-",
    isWhole: true,
  });
});

test("two runs can fetch one file at once", async () => {
  const waiting = [];
  const send = (response, bytes) => {
    response.write(bytes.subarray(0, 1000));
    if (waiting.push(() => response.end(bytes.subarray(1000))) === 2) for (const finish of waiting) finish();
  };
  const { run, folder, holds } = await setUp({ send });
  expect((await Promise.all([run(), run()])).map(({ code }) => code)).toEqual([0, 0]);
  expect({ files: fs.readdirSync(folder), isWhole: holds(FILE) }).toEqual({ files: [FILE], isWhole: true });
});

test("a file that fails its checksum is not kept", async () => {
  const { run, folder } = await setUp({ send: (response, bytes) => response.end(Buffer.alloc(bytes.length)) });
  const { code, stderr } = await run();
  expect({ code, files: fs.readdirSync(folder) }).toEqual({ code: 1, files: [] });
  expect(stderr).toMatch(/checksum.*--model local\/\.\/FILE\.gguf/);
});

test("a disk that is too small is found out before the first byte", async () => {
  const { hub, run } = await setUp({ listed: { size: 2 ** 60 } });
  expect((await run()).stderr).toMatch(/needs .* GB of disk space.*KERF_HOME/);
  expect(hub.downloads).toEqual([]);
});

test("each failure names its cause", async () => {
  const { hub, run } = await setUp();
  expect((await run("maker/private")).stderr).toMatch(/answered 401.*HF_TOKEN.*FILE\.gguf/);
  expect(await run("maker/tiny:Q2_K")).toMatchObject({ code: 2, stderr: expect.stringContaining("tiny-Q8_0.gguf") });
  const portal = await listen((_request, response) => response.end("<html>Sign in</html>"));
  expect((await run("maker/tiny", { env: { HF_ENDPOINT: portal.url } })).stderr).toContain("a list of files");
  hub.close();
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringMatching(/ECONNREFUSED.*FILE\.gguf/) });
});

test("the hub is reached through the proxy", async () => {
  const { hub, run } = await setUp();
  const seen = [];
  const proxy = await listen(({ url }, response) => (seen.push(url), response.writeHead(403).end()));
  expect((await run("maker/tiny", { env: { HTTP_PROXY: proxy.url } })).code).toBe(1);
  expect({ seen, requests: hub.requests }).toEqual({
    seen: [expect.stringContaining(`${hub.url}/api/models/maker/tiny`)],
    requests: [],
  });
});

test("a model in parts is fetched whole, and no listed path leads out of its folder", async () => {
  const parts = ["Q6_K/big-Q6_K-00001-of-00002.gguf", "Q6_K/big-Q6_K-00002-of-00002.gguf"];
  const files = Object.fromEntries([...parts, "../out-Q4_K_M.gguf"].map((name) => [name, weights(name)]));
  const { hub, run, holds } = await setUp({}, files);
  expect((await run()).code).toBe(0);
  expect({ downloads: hub.downloads.length, parts: parts.map(holds) }).toEqual({ downloads: 2, parts: [true, true] });
});

test("names and files are matched as people write them", () => {
  const paths = ["m-IQ4_XS.gguf", "m-UD-Q4_K_M.gguf", "m.Q8_0.gguf", "m-BF16.gguf", "m-Q5_0-00001-of-00002.gguf"];
  const picks = [undefined, "q8_0", "UD-Q4_K_M", "m-BF16.gguf", "F16", "Q4_XS", "Q5_0"].map(
    (name) => pickFiles(paths, name)[0],
  );
  expect(picks).toEqual([paths[1], paths[2], paths[1], paths[3], undefined, undefined, undefined]);
  expect(parseHubName("https://huggingface.co/a/b.1-GGUF/blob/main/x.gguf")).toEqual({
    repository: "a/b.1-GGUF",
    variant: "x.gguf",
  });
  expect(["models/x.gguf", "../a/b", "a"].map(parseHubName)).toEqual([undefined, undefined, undefined]);
});
