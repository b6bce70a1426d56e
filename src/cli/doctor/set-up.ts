// What /status shows, as findings. No server is started.
import { inventory } from "../../agent/inventory/inventory.ts";
import type { InventorySubject } from "../../agent/inventory/rows.ts";
import { visible } from "../../base/text.ts";
import { type Diagnosis, ok, warning } from "./finding.ts";

export async function setUpFindings(subject: InventorySubject): Promise<Diagnosis[]> {
  const findings = (await inventory(subject)).flatMap(({ title, rows }) =>
    rows.map(({ name, detail, state }) => {
      const text = visible(name ? `${name}: ${detail}` : detail);
      return { topic: title.toLowerCase(), ...(state === "missed" ? warning(text) : ok(text)) };
    }),
  );
  const absent = { settings: "no settings files", instructions: "no AGENTS.md; /init drafts one" };
  const gaps = Object.entries(absent).filter(([topic]) => !findings.some((finding) => finding.topic === topic));
  return [...gaps.map(([topic, text]) => ({ topic, ...ok(text) })), ...findings];
}
