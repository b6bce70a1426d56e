// Which proxy, if any, a request goes through.
import { BlockList, isIP } from "node:net";

export interface ProxySettings {
  httpProxy?: string;
  httpsProxy?: string;
  noProxy?: string;
}

/** Whether an address lies in a range such as 10.0.0.0/8. */
function inRange(address: string, range: string): boolean {
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(range) ?? [];
  // The first `isIP` of anything but an IPv4 address takes milliseconds.
  if (!network) return false;
  const version = isIP(network);
  if (!version || version !== isIP(address) || Number(bits) > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const list = new BlockList();
  list.addSubnet(network, Number(bits), family);
  return list.check(address, family);
}

/** An entry of NO_PROXY is `*`, a range, or a host with its subdomains and maybe a port. */
function bypasses({ hostname, port, protocol }: URL, entry: string): boolean {
  const address = hostname.replace(/^\[|\]$/g, "");
  const domain = entry.toLowerCase().replace(/^\*?\./, "");
  const names = [address, hostname, `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`];
  return entry === "*" || inRange(address, entry) || names.some((name) => `.${name}`.endsWith(`.${domain}`));
}

export function findProxy(url: URL, { httpProxy, httpsProxy, noProxy = "" }: ProxySettings): string | undefined {
  const proxy = url.protocol === "https:" ? httpsProxy || httpProxy : httpProxy;
  return proxy && !noProxy.match(/[^,\s]+/g)?.some((entry) => bypasses(url, entry)) ? proxy : undefined;
}
