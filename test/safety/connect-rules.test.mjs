import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { readHost } from "../../src/net/hosts.ts";
import { isPrivateAddress } from "../../src/net/private-addresses.ts";
import { decide } from "../../src/permissions/decide.ts";
import { parseRule } from "../../src/permissions/rules.ts";
import { Visit } from "../../src/shell/network/visit.ts";
import { seatbelt } from "../../src/shell/seatbelt.ts";

describe("Connect rules", () => {
  const anchors = { root: "/p", home: "/h" };
  function judge(host, port, { allow = [], deny = [], mode = "workspace-write", isPrivate, command }) {
    const parse = (texts) => texts.map((text) => parseRule(text, anchors));
    const policy = { rules: { allow: parse(allow), ask: [], deny: parse(deny) }, mode };
    const parts = command?.split(" && ").map((text) => ({ text, aliases: [] }));
    const effect = { kind: "connect", host, port, isPrivate, command: command && { command, parts, parsed: true } };
    return decide(policy, { effects: [effect] }).decision;
  }

  test.for([
    { rule: "*.example.test", host: "a.b.example.test", decision: "allow" },
    { rule: "*.example.test", host: "example.test", decision: "ask" },
    { rule: "*.example.test", host: "badexample.test", decision: "ask" },
    { rule: "example.test", host: "example.test.other.test", decision: "ask" },
    { rule: "Bücher.Test.", host: "xn--bcher-kva.test", decision: "allow" },
    { rule: "example.test:8443", host: "example.test", decision: "ask" },
    { rule: "127.0.0.1:443", host: "localhost", isPrivate: true, decision: "allow" },
    { rule: "*", host: "example.test", decision: "allow" },
    { rule: "*", host: "localhost", isPrivate: true, decision: "ask" },
    { rule: "[FD00:0::1]", host: "[fd00::1]", isPrivate: true, decision: "allow" },
  ])("Connect($rule) on $host:443 gives $decision", ({ rule, host, isPrivate, decision }) => {
    expect(judge(host, 443, { allow: [`Connect(${rule})`], isPrivate })).toBe(decision);
  });

  test.for(["https://example.test", "example.test/path", "a b", "example.test:70000", "ex*.test", "localhost"])(
    "Connect(%s) is refused with an example",
    (specifier) => {
      const parse = () => parseRule(`Connect(${specifier})`, { ...anchors, allows: true });
      expect(parse).toThrow(/Connect\(localhost:5432\)/);
    },
  );

  test("a denial and read-only mode win, and a command's Network rule covers its hosts", () => {
    const allow = ["Connect(a.test)", "Network(npm install *)"];
    expect({
      denied: judge("a.test", 443, { allow, deny: ["Connect(*.test)"] }),
      noNetwork: judge("a.test", 443, { allow, deny: ["Network"] }),
      deniedCommand: judge("a.test", 443, { allow, deny: ["Network(curl *)"], command: "curl x" }),
      readOnly: judge("a.test", 443, { allow, mode: "read-only" }),
      covered: judge("b.test", 443, { allow, command: "npm install x" }),
      partlyCovered: judge("b.test", 443, { allow, command: "npm install x && curl y" }),
    }).toEqual({
      denied: "deny",
      noNetwork: "deny",
      deniedCommand: "deny",
      readOnly: "deny",
      covered: "allow",
      partlyCovered: "ask",
    });
  });

  test("an address has one spelling, and is private in each of its forms", () => {
    expect(["0x7f.1", "2130706433", "::1", "LOCALHOST."].map(readHost)).toEqual(Array(4).fill("localhost"));
    const closed = ["10.1.2.3", "172.31.0.1", "0.0.0.0", "::", "::1", "::ffff:a00:1", "64:ff9b::a00:1", "fe80::1"];
    expect(closed.filter((address) => !isPrivateAddress(address))).toEqual([]);
    expect(["203.0.113.9", "172.32.0.1", "2001:db8::1", "::ffff:cb00:7109"].filter(isPrivateAddress)).toEqual([]);
  });

  test("the macOS profile closes a denied port after it opens the loopback", () => {
    const lists = { folders: [], caches: [], pinned: [], frozen: [], hidden: [], readable: [], denied: [] };
    const place = { control: "/c", temp: "/t", sharedTemps: [] };
    const profile = seatbelt("sandbox-exec", { ...lists, deniedPorts: [5432] }, place).prefix.at(-1);
    expect(profile).toMatch(/"localhost:\*"\)\)\n\(deny network-outbound \(remote ip "localhost:5432"\)\)/);
  });

  test("many connections wait for one answer, and the wait is not counted against the command", async () => {
    const rules = { judge: () => ({ decision: "ask", why: "new" }), report() {} };
    const permit = vi.fn(() => sleep(80));
    const visit = new Visit(rules, true, { permit });
    const admitted = Promise.all([443, 443, 80].map((port) => visit.admit({ kind: "connect", host: "a.test", port })));
    const endsInTime = await visit.within(20, admitted, new AbortController().signal);
    expect({ endsInTime, questions: permit.mock.calls.length, refusals: (await admitted).filter(Boolean) }).toEqual({
      endsInTime: true,
      questions: 1,
      refusals: [],
    });
  });
});
