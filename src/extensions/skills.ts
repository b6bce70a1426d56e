// Skills: a name and a description up front, and the body on use.
import * as z from "zod/mini";
import { firstRows } from "../base/cut.ts";
import type { ReadingScope } from "../config/instructions.ts";
import type { CustomCommand, Extension } from "../core/extension.ts";
import { listMessages } from "../core/conversation.ts";
import type { Journal } from "../core/log.ts";
import type { Block } from "../core/messages.ts";
import { type Note, tell } from "../core/notes.ts";
import type { Tool } from "../core/tool.ts";
import { defineTool, filledText } from "../tools/define.ts";
import type { Scope } from "../tools/scope.ts";
import type { Workspace } from "../tools/workspace.ts";
import { isWithin } from "../workspace/paths.ts";
import { makeCommand } from "./commands.ts";
import { type Definition, definitionNamed, findDefinitions, listing, warnOfUnsupported } from "./definitions.ts";
import { isNo, isYes } from "./front-matter.ts";
import { fillIn } from "./placeholders.ts";

/** The share of one result's room that the list of skills may take. */
const LISTING_SHARE = 1 / 2;
/** And the share that the skills in use may take after a summary. */
const KEPT_SHARE = 1 / 2;

const skillHeading = ({ name, folder }: Definition): string =>
  `The skill ${name}. The files that it names are in ${folder}.\n\n`;

/** The skill within `characters`. Its inline commands stay text. */
function renderSkill(skill: Definition, given: string, root: string, characters: number): string {
  const { pieces, leftOver } = fillIn(skill, given, root);
  const lines = pieces
    .map(({ text, isCommand }) => (isCommand ? `!\`${text}\`` : text))
    .join("")
    .split("\n");
  const footer = (kept: number): string =>
    kept < lines.length ? `[For the rest, use read_file on ${skill.path} with offset ${skill.bodyLine + kept}.]` : "";
  const heading = skillHeading(skill);
  return heading + firstRows(lines, characters - heading.length, footer).text + leftOver;
}

/** A pin outlasts summaries and resumes, so this is how the log knows which skills are in use. */
const inUseNote = ({ name }: Definition): Note => ({
  kind: "skills",
  pin: `skill ${name}`,
  text: `The skill ${name} is in use.`,
});

/** After a summary, gives the skills in use again. They share one cap, and each says where its rest is. */
function restore(skills: readonly Definition[], log: Journal, { root, caps }: Scope): void {
  const { pins, summary, conversation } = log.state;
  const inUse = summary ? skills.filter(({ name }) => pins.has(`skill ${name}`)) : [];
  if (inUse.length === 0) return;
  const texts = listMessages(conversation)
    .flatMap(({ blocks }): Block[] => blocks)
    .map((block) => (block.type === "text" || block.type === "result" ? block.text : ""));
  const room = Math.floor((caps.characters * KEPT_SHARE) / inUse.length);
  for (const skill of inUse)
    if (!texts.some((text) => text.includes(skillHeading(skill))))
      tell(log, { kind: "skills", text: renderSkill(skill, "", root, room) });
}

const skillTool = (skills: readonly Definition[], scope: Scope, warn: (message: string) => void): Tool =>
  defineTool({
    name: "skill",
    kind: "read",
    aliases: ["Skill"],
    hookFields: { name: "skill" },
    onlyReads: true,
    description: "Load a skill's instructions.",
    input: z.object({ name: filledText(), args: z.optional(z.string()) }),
    example: { name: "release" },
    prepare({ name, args = "" }) {
      const skill = definitionNamed(skills, name);
      if (!skill)
        throw new Error(
          `There is no skill named ${name}. The skills are: ${skills.map((each) => each.name).join(", ")}.`,
        );
      return {
        effects: [{ kind: "use", names: ["Skill", "skill"], subjects: [skill.name, name] }],
        run() {
          warnOfUnsupported(skill, warn);
          return { output: renderSkill(skill, args, scope.root, scope.caps.characters), notes: [inUseNote(skill)] };
        },
      };
    },
  });

export function skillFiles(reading: ReadingScope, { scope, bounds }: Workspace): Extension {
  let all: Definition[] = [];
  let offered: Definition[] = [];
  /** A skill's own folder is read without asking. */
  async function find(): Promise<Definition[]> {
    const skills = await findDefinitions(reading, "skills");
    for (const { folder } of skills)
      if (!isWithin(reading.project.top, folder) && !bounds.readable.includes(folder)) bounds.readable.push(folder);
    return skills;
  }
  return {
    async refresh() {
      all = await find();
      offered = all.filter(({ fields }) => !isYes(fields.get("disable-model-invocation")));
    },
    tools: () => (offered.length > 0 ? [skillTool(offered, scope, reading.warn)] : []),
    notes(tools) {
      if (!tools.some(({ name }) => name === "skill")) return [];
      const rows = listing(offered, scope.caps.characters * LISTING_SHARE);
      const text = `When a task fits one of these skills, load it with the skill tool first:\n${rows}`;
      return [{ kind: "skills", pin: "skills", text }];
    },
    async beforeStep({ log }) {
      restore(all, log, scope);
      return undefined;
    },
    async commands() {
      const invocable = (await find()).filter(({ fields }) => !isNo(fields.get("user-invocable")));
      return invocable.map((skill): CustomCommand => {
        const command = makeCommand(skill, reading, skillHeading(skill));
        return {
          ...command,
          expand(given, context) {
            tell(context.log, inUseNote(skill));
            return command.expand(given, context);
          },
        };
      });
    },
  };
}
