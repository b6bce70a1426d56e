// With many tools, two fixed ones stand in for them. A schema then arrives as a result, so the cached prefix holds.
import * as z from "zod/mini";
import { firstRows } from "../../base/cut.ts";
import { clip, count } from "../../base/text.ts";
import type { Tool } from "../../core/tool.ts";
import { defineTool, described, filledText } from "../../tools/define.ts";
import type { Scope } from "../../tools/scope.ts";
import { hasPlainFields } from "./schema.ts";

/** Listed definitions take a tenth of the window at most, which is 0.4 characters for each of its tokens. */
const MOST_LISTED = { tools: 40, characters: 12_000, charactersPerToken: 0.4 };
const MOST_FOUND = 5;
/** The share of one result's room that the list of names may take. */
const LISTING_SHARE = 1 / 8;
/** Of that, what the words around the names get. */
const SENTENCE_ROOM = 200;

const describeTool = ({ name, description, schema }: Tool): string =>
  `${name}: ${description}\nInput: ${JSON.stringify(schema)}`;

function search(tools: readonly Tool[], query: string, { caps }: Scope): string {
  const words = query
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  const named = tools.filter(({ name }) => words.includes(name.toLowerCase()));
  const scoreTool = ({ name, description }: Tool): number =>
    3 * words.filter((word) => name.toLowerCase().includes(word)).length +
    words.filter((word) => description.toLowerCase().includes(word)).length;
  const ranked = tools
    .map((tool) => ({ tool, score: scoreTool(tool) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ tool }) => tool);
  if (ranked.length === 0) return "No tool matches. Try other words, or a server's name.";
  const shown = named.length > 0 ? named : ranked.slice(0, MOST_FOUND);
  const others = named.length > 0 ? [] : ranked.slice(MOST_FOUND, 100).map(({ name }) => name);
  const more = others.length > 0 ? [`These match too: ${others.join(", ")}`] : [];
  return clip([...shown.map(describeTool), ...more].join("\n\n"), caps.characters);
}

function standIns(tools: readonly Tool[], scope: Scope): Tool[] {
  return [
    defineTool({
      name: "mcp_search",
      kind: "search",
      onlyReads: true,
      description: "Get the descriptions and input schemas of MCP tools.",
      input: z.object({ query: described(filledText(), "Tool names, or keywords") }),
      example: { query: "create issue" },
      concurrent: () => true,
      prepare: ({ query }) => ({ effects: [], run: () => ({ output: search(tools, query, scope) }) }),
    }),
    defineTool({
      name: "mcp_call",
      description: "Call an MCP tool, once mcp_search has shown you its schema.",
      input: z.object({ name: filledText(), input: z.optional(z.record(z.string(), z.unknown())) }),
      example: { name: "mcp__tracker__create_issue", input: { title: "It crashes" } },
      async prepare({ name, input = {} }, context) {
        const tool = tools.find((each) => each.name === name);
        if (!tool) throw new Error(`There is no MCP tool named ${name}. Find its name with mcp_search.`);
        const action = await tool.prepare(input, context);
        const effects = action.effects.map((effect) =>
          effect.kind === "use" ? { ...effect, names: [...effect.names, "mcp_call"] } : effect,
        );
        return {
          ...action,
          effects,
          preview: action.preview && { kind: "text", text: `${name} ${action.preview.text}` },
        };
      },
    }),
  ];
}

/** The tools, with stand-ins if some have to stay unlisted. `window` is the model's, in tokens. */
export function offer(tools: readonly Tool[], scope: Scope, window: number): Tool[] {
  const characters = tools.reduce((sum, tool) => sum + describeTool(tool).length, 0);
  const many =
    tools.length > MOST_LISTED.tools ||
    characters > Math.min(MOST_LISTED.characters, window * MOST_LISTED.charactersPerToken);
  const listed = many ? [] : tools.filter(({ schema }) => hasPlainFields(schema));
  const unlisted = tools.filter((tool) => !listed.includes(tool));
  if (unlisted.length === 0) return listed;
  return [...listed, ...standIns(tools, scope), ...unlisted.map((tool) => ({ ...tool, unlisted: true }))];
}

export function unlistedText(tools: readonly Tool[], { caps }: Scope): string {
  const names = tools.map(({ name }) => name);
  const shown = names.slice(0, firstRows(names, caps.characters * LISTING_SHARE - SENTENCE_ROOM, () => "").kept);
  const servers = [...new Set(names.slice(shown.length).map((name) => name.split("__")[1]))].join(", ");
  const more = servers && `, and ${count(names.length - shown.length, "more tool")} of ${servers}`;
  return `Look these MCP tools up with mcp_search, and use them with mcp_call: ${shown.join(", ")}${more}.`;
}
