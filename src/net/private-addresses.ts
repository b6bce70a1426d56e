// The addresses that lead to this machine or its own network, and not to the internet.
import { BlockList, isIPv6 } from "node:net";
import { networkInterfaces } from "node:os";

const IPV4_RANGES: [network: string, bits: number][] = [
  ["0.0.0.0", 8],
  ["10.0.0.0", 8],
  ["100.64.0.0", 10],
  ["127.0.0.0", 8],
  ["168.63.129.16", 32], // Azure's host, which has a public number.
  ["169.254.0.0", 16],
  ["172.16.0.0", 12],
  ["192.0.0.0", 24],
  ["192.168.0.0", 16],
  ["224.0.0.0", 3],
];
const IPV6_RANGES: [network: string, bits: number][] = [
  ["::", 96],
  ["64:ff9b:1::", 48],
  ["fc00::", 6],
];

const familyOf = (address: string): "ipv4" | "ipv6" => (isIPv6(address) ? "ipv6" : "ipv4");

/** An IPv4 address counts in its IPv6 forms too. So do the addresses of this machine's network cards, public or not. */
export function isPrivateAddress(address: string): boolean {
  const list = new BlockList();
  for (const [network, bits] of IPV4_RANGES) {
    list.addSubnet(network, bits);
    list.addSubnet(`64:ff9b::${network}`, 96 + bits, "ipv6");
  }
  for (const [network, bits] of IPV6_RANGES) list.addSubnet(network, bits, "ipv6");
  for (const own of Object.values(networkInterfaces()).flat())
    if (own && !own.internal) list.addAddress(own.address, familyOf(own.address));
  return list.check(address, familyOf(address));
}
