// The rows for what settings bring. None shows a variable's or a header's value, since a report may be pasted.
import { groupBy } from "../../base/lists.ts";
import { count, oneLine } from "../../base/text.ts";
import { commandLine } from "../../config/settings/grants.ts";
import type { McpServer } from "../../config/settings/schema.ts";
import { whyForbidden } from "../../config/settings/server-policy.ts";
import type { ProjectGrant } from "../../config/settings/trust.ts";
import type { PassedOver } from "../../config/source.ts";
import { parseHooks } from "../../extensions/hooks/config.ts";
import type { McpConnection } from "../../extensions/mcp/connection.ts";
import { distinct, describeOrigin, shortenPath, type InventoryRow, type InventorySubject } from "./rows.ts";

const LONGEST_COMMAND = 100;

export function hookRows(subject: InventorySubject, warn: (message: string) => void): InventoryRow[] {
  const { hooks: written, files } = subject.settings;
  const hooks = parseHooks(written, subject.env.home, warn).sort(
    (a, b) => files.indexOf(a.source.path) - files.indexOf(b.source.path),
  );
  return groupBy(hooks, (hook) => JSON.stringify([hook.source.path, commandLine(hook), hook.inBackground])).flatMap(
    ([, same]) => {
      const [hook] = same;
      if (!hook) return [];
      const events = distinct(same.map(({ event, matcher }) => (matcher ? `${event} (${matcher})` : event)));
      const detail = `${events}${hook.inBackground ? ", in the background" : ""}: ${oneLine(commandLine(hook), LONGEST_COMMAND)}`;
      return { name: describeOrigin(subject, hook.source), detail };
    },
  );
}

const showAddress = ({ url, command = "" }: McpServer): string =>
  url?.replace(/(?<=:\/\/)[^/]*@|[?#].*/g, "") ?? command;

function describeState({ state, problem, tools, prompts, resources, config }: McpConnection): string {
  if (state === "failed") return `failed: ${problem}`;
  if (state === "needs sign-in") return `needs /mcp login ${config.name}`;
  if (state === "starting") return state;
  const amounts = Object.entries({ tool: tools, prompt: prompts, resource: resources }).filter(
    ([, list]) => list.length > 0,
  );
  return amounts.map(([noun, list]) => count(list.length, noun)).join(", ") || "offers nothing";
}

export function serverRows(subject: InventorySubject): InventoryRow[] {
  const written = Object.entries(subject.settings.mcpServers);
  const live = (subject.servers?.connections ?? []).map((connection): InventoryRow => {
    const { config, state } = connection;
    const detail = `${describeState(connection)} · ${showAddress(config)} · ${describeOrigin(subject, config.source)}`;
    return { name: config.name, detail, state: state === "failed" || state === "needs sign-in" ? "missed" : undefined };
  });
  const others = written
    .filter(([name]) => !live.some((row) => row.name === name))
    .map(([name, server]): InventoryRow => {
      const whyOff = server.disabled ? "disabled" : whyForbidden(subject.settings, name, server);
      const detail = `${whyOff ?? showAddress(server)} · ${describeOrigin(subject, server.source)}`;
      return { name, detail, state: whyOff ? "idle" : undefined };
    });
  return [...live, ...others];
}

export function permissionRows(subject: InventorySubject, inFull: boolean): InventoryRow[] {
  const { rules, writable, root, allowNetwork } = subject.bounds;
  const { fullAccessDisabledBy, rulesLockedBy } = subject.settings;
  const all = (["deny", "ask", "allow"] as const).flatMap((kind) => rules[kind].map((rule) => ({ ...rule, kind })));
  const rows = groupBy(all, ({ file }) => (file ? shortenPath(subject, file) : "flags and answers")).flatMap(
    ([name, own]): InventoryRow[] => {
      const kinds = groupBy(own, ({ kind }) => kind);
      if (!inFull)
        return [{ name, detail: kinds.map(([kind, list]) => count(list.length, `${kind} rule`)).join(", ") }];
      return kinds.map(([kind, list]) => ({ name, detail: `${kind}: ${distinct(list.map(({ text }) => text))}` }));
    },
  );
  const added = writable.filter((folder) => folder !== root).map((folder) => shortenPath(subject, folder));
  if (added.length > 0) rows.push({ name: "further folders", detail: distinct(added) });
  if (allowNetwork) rows.push({ name: "network", detail: "open to sandboxed commands" });
  if (fullAccessDisabledBy)
    rows.push({ name: shortenPath(subject, fullAccessDisabledBy), detail: "forbids danger-full-access" });
  if (rulesLockedBy) rows.push({ name: shortenPath(subject, rulesLockedBy), detail: "forbids others' allow rules" });
  return rows;
}

function nameGrant({ kind, detail, values }: ProjectGrant): string {
  if (kind === "hook" || kind === "allow rule") return detail ?? "";
  if (values.subagentModels) return `subagents on ${detail}`;
  const [[key, value] = []] = Object.entries(values);
  if (typeof value !== "object" || Array.isArray(value)) return key ?? "";
  return distinct(Object.keys(value).map((name) => (kind === "setting" ? `${key}.${name}` : name)));
}

export function untrustedRows(subject: InventorySubject, kinds?: readonly ProjectGrant["kind"][]): InventoryRow[] {
  const held = subject.settings.grants.filter(
    ({ standing, kind }) => standing !== "trusted" && (kinds?.includes(kind) ?? true),
  );
  return groupBy(held, ({ file, kind, standing }) => JSON.stringify([file, kind, standing])).flatMap(([, same]) => {
    const [first] = same;
    if (!first) return [];
    const isNew = first.standing === "new";
    const detail = `${count(same.length, first.kind)} ${isNew ? "not yet trusted" : "that you declined"}: ${oneLine(distinct(same.map(nameGrant)), 300)}`;
    return { name: shortenPath(subject, first.file), detail, state: isNew ? "missed" : "idle" };
  });
}

export const passedOverRows = (subject: InventorySubject, items: readonly PassedOver[]): InventoryRow[] =>
  groupBy(items, ({ path, kind, why, matters }) => JSON.stringify([path, kind, why, matters])).flatMap(([, same]) => {
    const [first] = same;
    if (!first) return [];
    const { path, kind, why, matters } = first;
    const names = distinct(same.map(({ name }) => name));
    const name = shortenPath(subject, path);
    const detail = names === name ? why : `${kind ? `${count(same.length, kind)} (${names})` : names}: ${why}`;
    return { name, detail, state: matters ? "missed" : "idle" };
  });
