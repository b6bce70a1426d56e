// The HTTP proxy that is a sandbox's only way to another host. It runs in Kerf's own process.
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { isIP, type LookupFunction, type Socket } from "node:net";
import { type PrepareRequestFunctionOpts, type PrepareRequestFunctionResult, RequestError, Server } from "proxy-chain";
import { nameTarget, readHost, type Target, withPort } from "../../net/hosts.ts";
import { isPrivateAddress } from "../../net/private-addresses.ts";
import { findProxy } from "../../net/proxy.ts";
import type { ConnectionRules } from "../confinement.ts";
import type { Visit } from "./visit.ts";

export const LOOPBACK: LookupAddress[] = [
  { address: "127.0.0.1", family: 4 },
  { address: "::1", family: 6 },
];

/** A second look-up could give another address than the one that was checked. */
export const pinTo =
  (addresses: LookupAddress[]): LookupFunction =>
  (_name, { all }, done) =>
    process.nextTick(() =>
      all ? done(null, addresses) : done(null, addresses[0]?.address ?? "", addresses[0]?.family),
    );

/** A name's rule does not open a private address: only a rule or a yes for the address does. A deny rule closes any. */
function isOpen(rules: ConnectionRules, visit: Visit, address: string, port: number): boolean {
  const target = { host: readHost(address) ?? address, port };
  if (!isPrivateAddress(address)) return !rules.findDenial(target);
  const { decision } = rules.judge({ kind: "connect", ...target, isPrivate: true });
  return decision === "allow" || (decision === "ask" && visit.granted.has(nameTarget(target)));
}

/** The addresses of a name that may be dialled. None if it does not resolve. Throws if all are closed. */
async function resolve(rules: ConnectionRules, visit: Visit, target: Target): Promise<LookupAddress[]> {
  const found = await lookup(target.host, { all: true }).catch(() => []);
  const open = found.filter(({ address }) => isOpen(rules, visit, address, target.port));
  const [first] = found;
  if (!first || open.length > 0) return open;
  const name = nameTarget(target);
  const place = { ...target, host: readHost(first.address) ?? first.address };
  const denial = rules.findDenial(place);
  if (!denial && visit.canAsk) {
    // A company's own package mirror is such a name.
    const refusal = await visit.admit({ kind: "connect", ...place, isPrivate: true, resolvedFrom: target.host });
    if (refusal) throw new RequestError(refusal, 403);
    return [first];
  }
  const reason = denial
    ? `, which the deny rule ${denial} matches.`
    : `, a private address. --allow 'Connect(${withPort(place)})' would allow it.`;
  const refusal = `The connection to ${name} was refused: it resolves to ${first.address}${reason}`;
  throw new RequestError(visit.noteProblem(name, refusal), 403);
}

async function route(
  rules: ConnectionRules,
  visit: Visit,
  { hostname, port, request, isHttp }: PrepareRequestFunctionOpts,
): Promise<PrepareRequestFunctionResult> {
  const host = readHost(hostname);
  const { username, password } = isHttp ? new URL(request.url ?? "") : { username: "", password: "" };
  if (!host || !port || username || password) throw new RequestError("The address is not a plain host and port.", 400);
  const target = { host, port };
  const name = nameTarget(target);
  const address = host === "localhost" ? "127.0.0.1" : host.replace(/^\[|\]$/g, "");
  const isAddress = isIP(address) !== 0;
  // The look-up comes after the yes, since a name can itself carry data out.
  const refusal = await visit.admit({ kind: "connect", ...target, isPrivate: isAddress && isPrivateAddress(address) });
  if (refusal) throw new RequestError(refusal, 403);

  const addresses = host === "localhost" ? LOOPBACK : isAddress ? undefined : await resolve(rules, visit, target);
  const url = new URL(`${isHttp ? "http" : "https"}://${withPort(target)}`);
  const upstreamProxyUrl = host === "localhost" ? undefined : findProxy(url, rules.upstream);
  // Behind a proxy of the user's, that may be the only one to know the name.
  if (addresses?.length === 0 && !upstreamProxyUrl)
    throw new RequestError(visit.noteProblem(name, `${host} is allowed, but its name does not resolve.`), 502);
  if (!isHttp) request.url = withPort(target);
  visit.noteReached(name);
  return upstreamProxyUrl ? { upstreamProxyUrl } : { dnsLookup: addresses && (pinTo(addresses) as never) };
}

/** Gives the function that serves a connection. A request's password says which command it is from. */
export function makeProxy(rules: ConnectionRules, visits: ReadonlyMap<string, Visit>): (socket: Socket) => void {
  const { server } = new Server({
    authRealm: "Kerf",
    prepareRequestFunction(request) {
      const visit = visits.get(request.password);
      if (!visit) return { requestAuthentication: true };
      return route(rules, visit, request).catch((refusal: unknown) => {
        // A client would take a page of refusal for the host's own: curl saves it, and exits with 0.
        if (request.isHttp) request.request.socket.destroy();
        throw refusal;
      });
    },
  });
  return (socket) => void server.emit("connection", socket);
}
