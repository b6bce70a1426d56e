// Finds the program that sandboxes commands, and says how to get one where there is none.
import { readFileSync } from "node:fs";
import { attempt, findPrograms, isWithin, realPath, shellQuote, statOf } from "../workspace/paths.ts";

/** What, on this machine, can keep bubblewrap from making its namespaces. */
export interface Obstacles {
  container?: "docker" | "podman";
  /** Ubuntu's rule, since 23.10, that only a program with a profile may make a user namespace. */
  appArmor: boolean;
  /** The kernel setting that switches user namespaces off, as it would be to switch them on. */
  sysctl?: string;
}

const INSTALL_BUBBLEWRAP =
  "Install it with `sudo apt install bubblewrap` (Debian, Ubuntu), `sudo dnf install bubblewrap` (Fedora) or `sudo pacman -S bubblewrap` (Arch).";
const PROFILE_PATH = "/etc/apparmor.d/kerf-bwrap";
const CONTAINER_FLAGS = {
  docker: "--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined",
  podman: "--security-opt unmask=ALL --security-opt label=disable",
};
const NAMESPACE_SWITCHES = { "kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15_000 };

const kernelSetting = (name: string): string | undefined =>
  attempt(() => readFileSync(`/proc/sys/${name.replace(".", "/")}`, "utf8").trim());

function findObstacles(): Obstacles {
  const switchedOff = Object.entries(NAMESPACE_SWITCHES).find(([name]) => kernelSetting(name) === "0");
  return {
    container: statOf("/run/.containerenv") ? "podman" : statOf("/.dockerenv") ? "docker" : undefined,
    appArmor: kernelSetting("kernel.apparmor_restrict_unprivileged_userns") === "1",
    sysctl: switchedOff?.join("="),
  };
}

function appArmorFix(program: string): string {
  const profile = ["abi <abi/4.0>,", `profile kerf-bwrap ${JSON.stringify(program)} flags=(unconfined) { userns, }`];
  const write = `printf '%s\\n' ${profile.map(shellQuote).join(" ")} | sudo tee ${PROFILE_PATH}`;
  return `this gives it an AppArmor profile that allows them:\n  ${write}\n  sudo apparmor_parser -r ${PROFILE_PATH}`;
}

const containerFix = (engine: keyof typeof CONTAINER_FLAGS): string =>
  `start the container with these flags, or let it be the sandbox with --permission-mode danger-full-access:\n  ${engine} run ${CONTAINER_FLAGS[engine]} ...`;

/** Lines to paste: for the obstacles that were found, or for the two usual ones. */
export function namespaceFix(program: string, { container, appArmor, sysctl }: Obstacles): string {
  const fixes = [
    container && `Here, ${containerFix(container)}`,
    appArmor && `On ${container ? "its host" : "this system"}, ${appArmorFix(program)}`,
    sysctl && `The kernel has them switched off:\n  sudo sysctl -w ${sysctl}`,
  ].filter(Boolean);
  const usual = [`On Ubuntu 24.04 and later, ${appArmorFix(program)}`, `In a container, ${containerFix("docker")}`];
  return `It needs user namespaces. ${(fixes.length > 0 ? fixes : usual).join("\n")}`;
}

/** The program that sandboxes commands on this system, or why there is none. */
export function findSandbox(
  path: string | undefined,
  writable: readonly string[],
): { program: string } | { problem: string } {
  if (process.platform === "darwin")
    return statOf("/usr/bin/sandbox-exec")
      ? { program: "/usr/bin/sandbox-exec" }
      : { problem: "/usr/bin/sandbox-exec is missing." };
  const [program] = findPrograms("bwrap", path);
  if (!program) return { problem: `bubblewrap is not installed. ${INSTALL_BUBBLEWRAP}` };
  if (writable.some((folder) => isWithin(folder, program)))
    return {
      problem: `${program} is in a folder that commands can write to, so it can't be trusted. Put the system's bubblewrap first on PATH.`,
    };
  return { program };
}

/** Whether there is a sign, short of starting one, that the sandbox will not work. */
export function isSandboxInDoubt(path: string | undefined): boolean {
  const found = findSandbox(path, []);
  if ("problem" in found) return true;
  if (process.platform === "darwin") return false;
  const { appArmor, sysctl } = findObstacles();
  return appArmor || sysctl !== undefined || !/^(\/usr)?\/bin\//.test(found.program);
}

export const explainProbe = (complaint: string, program = "/usr/bin/bwrap"): string =>
  process.platform === "darwin"
    ? `sandbox-exec failed its probe (${complaint}). Inside another sandbox, it can't start one.`
    : `bubblewrap failed its probe (${complaint}). ${namespaceFix(realPath(program), findObstacles())}`;
