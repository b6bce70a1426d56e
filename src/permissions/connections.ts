// The session's Connect rules, as the sandbox takes them. Each answer is by the rules as they are then.
import { withPort } from "../net/hosts.ts";
import type { ProxySettings } from "../net/proxy.ts";
import type { ConnectionRules } from "../shell/confinement.ts";
import { type Bounds, decide } from "./decide.ts";
import { listConnectRules } from "./open-hosts.ts";
import { findRule, type Rule } from "./rules.ts";

const localPorts = (rules: readonly Rule[]): number[] => rules.flatMap(({ localPort }) => localPort ?? []);

export function listConnectionRules(
  bounds: Bounds,
  upstream: ProxySettings,
  report: (text: string) => void,
): ConnectionRules {
  // Only commands that may write get this far, and a job keeps the mode that it started in.
  const judge: ConnectionRules["judge"] = (effect) =>
    decide({ ...bounds, mode: "workspace-write", planning: false }, { effects: [effect] });
  const isOpen = (port: number): boolean =>
    judge({ kind: "connect", host: "localhost", port, isPrivate: true }).decision === "allow";
  return {
    judge,
    findDenial: (target) => findRule(bounds.rules.deny, "Connect", [withPort(target)])?.text,
    openPorts: () => localPorts(listConnectRules(bounds)).filter(isOpen),
    deniedPorts: () => localPorts(bounds.rules.deny),
    opensHosts: () => listConnectRules(bounds).some(({ localPort }) => !localPort),
    upstream,
    report,
  };
}
