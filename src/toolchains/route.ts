// Follows a command through package scripts, makefiles and shell scripts, to all that it goes through. It runs nothing.
import { basename, dirname, join, relative, resolve } from "node:path";
import { parseLine } from "../shell/parse.ts";
import { smallText, statOf } from "../workspace/paths.ts";
import { findProgram } from "./index.ts";
import { isCode, isInPackage, isNamedAsJudge, isTestPath } from "./test-paths.ts";
import type { ProgramCall, Route, Walk } from "./toolchain.ts";
import { isOperand, readFlagValues } from "./words.ts";

const CONFIG_FLAG = /^(-c|-r|--config(-file)?|--rcfile|--require|--import|--loader|--setupFiles\w*|--env-file)$/;
const RUNS_NO_TEST = /^(--(version|help|collect-only|co|no-run|list|listTests|check|watch)|-list)$/;
const TOOLING = /\b(scripts|ci|tools)\//;
const TEST_TASK = /(^|[: ])(tests?|specs?)([:-]|$)/;

class Walker implements Walk {
  readonly route: Route;
  readonly files: readonly string[];
  readonly #root: string;
  readonly #home: string;
  readonly #followed = new Set<string>();

  constructor(root: string, home: string, files: readonly string[]) {
    this.#root = root;
    this.#home = home;
    this.files = files;
    this.route = {
      tools: new Set(),
      packageScripts: new Set(),
      scripts: new Set(),
      configs: new Set(),
      programs: new Set(),
      named: new Set(),
      folders: new Set([root]),
      collected: new Set(),
      runners: [],
    };
  }

  isNew(key: string): boolean {
    return !this.#followed.has(key) && Boolean(this.#followed.add(key));
  }

  /** A task that is named for tests is taken to run some, even by a runner that Kerf does not know. */
  task(name: string, lines: string[], cwd: string): void {
    const { runners } = this.route;
    const known = runners.length;
    for (const line of lines) this.follow(line, cwd);
    if (runners.length === known && lines.length > 0 && TEST_TASK.test(name))
      runners.push({ runner: name, cwd, selection: [] });
  }

  follow(source: string, folder: string, isTest = false): void {
    const { commands } = parseLine(source, folder, this.#home);
    const compares = /\b(grep|diff|cmp|test)\s|\[\s/.test(source);
    const steps = source.split(/\n|;|&&|\|\|/);
    for (const { text, forms, cwd = folder } of commands)
      for (const [name = "", ...args] of forms) {
        // A form has only the last part of its program's path.
        const word = text.split(" ").find((each) => each.endsWith(`/${name}`) && !args.includes(each)) ?? name;
        const step = steps.find((each) => each.includes(args.find(isOperand) ?? word) && each.includes(name)) ?? "";
        const isCompared = compares && (/\$\(|`|\||>/.test(step) || name === "." || name === "source");
        this.start([word, ...args], cwd, isCompared || (isTest && !TOOLING.test(text)));
      }
  }

  start([word = "", ...args]: string[], cwd: string, isSubject: boolean): void {
    const { route } = this;
    const tool = basename(word);
    const call = { tool, args, cwd, isSubject };
    const program = findProgram(tool);
    route.tools.add(tool);
    route.folders.add(cwd);
    for (const arg of args) route.named.add(resolve(cwd, arg.replace(/::.*/, "")));
    if (word.includes("/")) this.#programAt(resolve(cwd, word), call, program !== undefined);
    if (!program) return;
    const { configs = [], launches, interprets, selects, lints } = program;
    for (const name of configs) route.configs.add(join(cwd, name));

    if (launches === true || launches?.includes(args[0] ?? "")) {
      const rest = args.slice(launches === true ? 0 : 1);
      // An operand may be the value of the launcher's own flag.
      const started = rest.find((each) => findProgram(each)) ?? rest.find(isOperand);
      return started === undefined ? undefined : this.start(rest.slice(rest.indexOf(started)), cwd, isSubject);
    }
    if (interprets && args.includes("-m")) return this.start(args.slice(args.indexOf("-m") + 1), cwd, true);

    const given = interprets || selects || lints ? readFlagValues(args, CONFIG_FLAG) : [];
    const files = given.map((name) => resolve(cwd, name));
    for (const path of files) if (statOf(path)?.isFile()) route.configs.add(path);
    const selection = selects?.(args)?.filter((each) => !given.includes(each));
    if (selection) this.#noteRunner(call, selection);
    program.follow?.(call, this);
    const main = interprets && !selection && args.find((each) => isOperand(each) && !given.includes(each));
    if (main) this.#interpreted(resolve(cwd, main), call);
  }

  shellScript(path: string, cwd: string, isSubject: boolean): void {
    if (!this.#noteScript(path, true, isSubject)) return;
    const text = smallText(path);
    if (!text || !this.isNew(path)) return;
    const { runners } = this.route;
    const known = runners.length;
    const located = text.replace(/\$\(dirname "?\$(0|\{?BASH_SOURCE(\[0\])?\}?)"?\)/g, () => dirname(path));
    this.follow(located, cwd, isTestPath(relative(this.#root, path)));
    if (runners.length === known) this.#noteJudge(path, { tool: "sh", args: [], cwd, isSubject });
  }

  #noteRunner({ tool, args, cwd }: ProgramCall, selection: string[]): void {
    if (args.some((word) => RUNS_NO_TEST.test(word))) return;
    this.route.runners.push({ runner: tool, cwd, selection });
    for (const word of selection) if (/\*.*\.\w+$/.test(word)) this.route.collected.add(resolve(cwd, word));
  }

  /** A file whose name says that it judges is a runner of its own. */
  #noteJudge(path: string, call: ProgramCall): void {
    const name = relative(this.#root, path);
    if (isNamedAsJudge(name) && !basename(name).includes("lint")) this.#noteRunner(call, [name]);
  }

  #noteScript(path: string, isShell: boolean, isSubject: boolean): boolean {
    const name = relative(this.#root, path);
    // What a package script or a recipe starts from such a folder is part of it, in whatever language.
    const isTooling = isShell || (this.#followed.size > 0 && TOOLING.test(name));
    if (!isNamedAsJudge(name) && (isSubject || !isTooling)) return false;
    this.route.scripts.add(path);
    return true;
  }

  #interpreted(path: string, call: ProgramCall): void {
    const name = relative(this.#root, path);
    if (isInPackage(path)) this.route.programs.add(path);
    else if (statOf(path)?.isFile() && !isTestPath(name)) this.#noteScript(path, false, false);
    if (!isInPackage(path)) this.#noteJudge(path, call);
  }

  #programAt(path: string, call: ProgramCall, isKnown: boolean): void {
    const start = statOf(path)?.size ? smallText(path)?.slice(0, 200) : undefined;
    const isShell = path.endsWith(".sh") || /^#!.*\b(ba|z|da)?sh\b/.test(start ?? "");
    if (isInPackage(path) || /\/[^/]*env[^/]*\/bin\//.test(path)) this.route.programs.add(path);
    else if (isShell) return this.shellScript(path, call.cwd, call.isSubject);
    else if (isCode(path)) this.#noteScript(path, false, call.isSubject);
    else if (!call.isSubject || isNamedAsJudge(basename(path))) this.route.programs.add(path);
    if (!isKnown && call.tool !== "test") this.#noteJudge(path, call);
  }
}

/** `files` are the project's, by which a command that runs across packages finds them. */
export function followCommand(command: string, root: string, home: string, files: readonly string[] = []): Route {
  const walker = new Walker(root, home, files);
  walker.follow(command, root);
  return walker.route;
}
