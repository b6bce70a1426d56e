import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { ProxySettings } from "../net/proxy.ts";
import { attempt, realPath } from "../workspace/paths.ts";

/** Everything that Kerf takes from its surroundings. */
export interface Environment {
  variables: NodeJS.ProcessEnv;
  cwd: string;
  home: string;
  kerfHome: string;
  /** Where an organisation puts Claude Code's managed settings. No variable moves it, or a user could opt out. */
  managedFolder: string;
  proxy: ProxySettings;
}

export function readProxies(variables: NodeJS.ProcessEnv): ProxySettings {
  const either = (name: string): string | undefined => {
    const value = variables[name.toLowerCase()] || variables[name];
    return value && !value.includes("://") && name !== "NO_PROXY" ? `http://${value}` : value || undefined;
  };
  return {
    httpProxy: either("HTTP_PROXY") ?? either("ALL_PROXY"),
    httpsProxy: either("HTTPS_PROXY") ?? either("ALL_PROXY"),
    noProxy: either("NO_PROXY"),
  };
}

export function readEnvironment(variables: NodeJS.ProcessEnv = process.env): Environment {
  const real = (path: string): string => attempt(() => realPath(resolve(path))) ?? path;
  const home = real(variables.HOME || homedir());
  return {
    variables,
    cwd: attempt(() => process.cwd()) ?? variables.PWD ?? "/",
    home,
    kerfHome: real(variables.KERF_HOME || join(home, ".kerf")),
    managedFolder: process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code",
    proxy: readProxies(variables),
  };
}

/** Claude Code's own folder, and the file in which it keeps its state. */
export const claudeHome = ({ variables, home }: Environment): string =>
  resolve(variables.CLAUDE_CONFIG_DIR || join(home, ".claude"));
export const claudeStatePath = ({ variables, home }: Environment): string =>
  resolve(variables.CLAUDE_CONFIG_DIR || home, ".claude.json");
