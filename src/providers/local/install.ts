// Installs the engine on first use, with only the native builds that this machine can run.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { oneLine } from "../../base/text.ts";

const VERSION = "3.21.1";

export interface Machine {
  platform: string;
  arch: string;
  gpu?: "nvidia" | "other";
}

function thisMachine(): Machine {
  const nvidia = ["/proc/driver/nvidia/version", "/usr/lib/wsl/lib/libcuda.so"].some((path) => existsSync(path));
  const other = existsSync("/dev/dri") && readdirSync("/dev/dri").some((name) => name.startsWith("render"));
  return { platform: process.platform, arch: process.arch, gpu: nvidia ? "nvidia" : other ? "other" : undefined };
}

/** The engine takes the best of these that works: CUDA needs its toolkit, Vulkan only a driver, and the first nothing. */
export function listBuilds({ platform, arch, gpu }: Machine): string[] {
  if (platform === "darwin") return [arch === "arm64" ? "mac-arm64-metal" : "mac-x64"];
  const cpu = `linux-${arch === "arm" ? "armv7l" : arch}`;
  if (platform !== "linux" || !["x64", "arm64", "arm", "riscv64"].includes(arch))
    throw new Error(`The local engine has no build for ${platform} on ${arch}. Use ollama/ or compat/ instead.`);
  const suffixes = arch !== "x64" || !gpu ? [] : gpu === "nvidia" ? ["vulkan", "cuda-ext", "cuda"] : ["vulkan"];
  return [cpu, ...suffixes.map((suffix) => `${cpu}-${suffix}`)];
}

export interface Installation {
  /** Holds one folder for each version and build. */
  folder: string;
  /** For npm, which has no use for a provider's key. */
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  announce(text: string): void;
}

/** Resolves to the engine's folder, which is either complete or absent. */
export async function installEngine({ folder, env, signal, announce }: Installation): Promise<string> {
  const builds = listBuilds(thisMachine());
  const target = join(folder, `${VERSION}-${builds.at(-1)}`);
  if (existsSync(target)) return target;
  announce(`Installing the local engine, node-llama-cpp ${VERSION}, into ${target}. This happens once.`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const staging = mkdtempSync(join(folder, "installing-"));
  try {
    const names = ["node-llama-cpp", ...builds.map((build) => `@node-llama-cpp/${build}`)];
    const dependencies = Object.fromEntries(names.map((name) => [name, VERSION]));
    writeFileSync(join(staging, "package.json"), JSON.stringify({ private: true, dependencies }));
    const flags = ["--omit=optional", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"];
    const PATH = [env.PATH, dirname(process.execPath)].filter(Boolean).join(delimiter);
    await promisify(execFile)("npm", ["install", "--prefix", staging, "--global=false", "--loglevel=error", ...flags], {
      cwd: staging,
      env: { ...env, PATH },
      signal,
      killSignal: "SIGKILL",
    });
    renameSync(staging, target);
  } catch (error) {
    // Another Kerf may have got there first.
    if (existsSync(target)) return target;
    const { code, stderr, message } = error as NodeJS.ErrnoException & { stderr?: string };
    const why = code === "ENOENT" ? "npm is not on the PATH." : oneLine(stderr || message, 500);
    throw new Error(`The local engine could not be installed. ${why}`);
  } finally {
    rmSync(staging, { recursive: true, force: true, maxRetries: 3 });
  }
  return target;
}
