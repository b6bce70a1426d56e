// What is loaded, from where, and what was passed over: for /status and its parts, and for `kerf doctor`.
import { join } from "node:path";
import { isWithin } from "../../workspace/paths.ts";
import { FileSurvey } from "./files.ts";
import { shortenPath, type InventoryRow, type Section, type InventorySubject } from "./rows.ts";
import { hookRows, passedOverRows, permissionRows, serverRows, untrustedRows } from "./settings.ts";

export type InventoryPart = "mcp" | "hooks" | "agents" | "skills" | "permissions";

const NOT_IN_FORCE = "Not in force";

const filled = (sections: Record<string, InventoryRow[]>): Section[] =>
  Object.entries(sections).flatMap(([title, rows]) => (rows.length > 0 ? { title, rows } : []));

export async function inventory(subject: InventorySubject): Promise<Section[]> {
  const { files, plugins, warnings } = subject.settings;
  const survey = new FileSurvey(subject);
  const { passedOver } = subject.settings;
  const settingsFiles = files.filter((path) => !plugins.some(({ root }) => isWithin(root, path)));
  const loaded = {
    Settings:
      settingsFiles.length > 0
        ? [{ name: "files", detail: settingsFiles.map((path) => shortenPath(subject, path)).join(", ") }]
        : [],
    Instructions: await survey.instructionRows(),
    Plugins: plugins.map(({ name, root }) => ({ name, detail: shortenPath(subject, root) })),
    Skills: await survey.definitionRows("skills", false),
    Commands: await survey.definitionRows("commands", false),
    Subagents: await survey.definitionRows("agents", false),
    Hooks: hookRows(subject, survey.warn),
    "MCP servers": serverRows(subject),
    Permissions: permissionRows(subject, false),
  };
  for (const warning of warnings) survey.warn(warning);
  const manifests = plugins.map(({ root }) => join(root, ".claude-plugin/plugin.json"));
  return filled({
    ...loaded,
    [NOT_IN_FORCE]: [...untrustedRows(subject), ...passedOverRows(subject, passedOver), ...survey.problems],
    "Other files": survey.otherRows([...files, ...manifests]),
  });
}

export async function takeInventory(subject: InventorySubject, part: InventoryPart): Promise<Section[]> {
  const survey = new FileSurvey(subject);
  const passedOver = (kind: string): InventoryRow[] =>
    passedOverRows(
      subject,
      subject.settings.passedOver.filter((item) => item.kind === kind),
    );
  switch (part) {
    case "mcp":
      return filled({
        "MCP servers": serverRows(subject),
        [NOT_IN_FORCE]: [...untrustedRows(subject, ["MCP server"]), ...passedOver("server")],
      });
    case "hooks":
      return filled({
        Hooks: hookRows(subject, survey.warn),
        [NOT_IN_FORCE]: [...untrustedRows(subject, ["hook"]), ...passedOver("hook"), ...survey.problems],
      });
    case "agents":
      return filled({
        Subagents: [
          { name: "research", detail: "Reads, searches and cites (built in)" },
          { name: "coding", detail: "Has the session's tools (built in)" },
          ...(await survey.definitionRows("agents", true)),
        ],
        [NOT_IN_FORCE]: survey.problems,
      });
    case "skills":
      return filled({
        Skills: await survey.definitionRows("skills", true),
        Commands: await survey.definitionRows("commands", true),
        [NOT_IN_FORCE]: survey.problems,
      });
    case "permissions":
      return filled({
        Permissions: permissionRows(subject, true),
        [NOT_IN_FORCE]: untrustedRows(subject, ["allow rule"]),
      });
  }
}
