// The first request names these, and should not wait for the rest of the gate to load.
import type { Rule, Rules } from "./rules.ts";

/** The rules that open hosts to commands. Managed ones take the place of all others. */
export const listConnectRules = ({ managedHosts, rules }: { managedHosts?: { rules: Rule[] }; rules: Rules }): Rule[] =>
  (managedHosts?.rules ?? rules.allow).filter(({ family }) => family === "Connect");
