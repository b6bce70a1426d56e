// The specifier of a `Connect` rule: a host, `*.domain` or `*`, and maybe a port.
import { UsageError } from "../base/errors.ts";
import { readHost } from "../net/hosts.ts";

export interface ConnectRule {
  /** Takes `host:port`. */
  matches: (subject: string) => boolean;
  /** It names one host. */
  exact: boolean;
  /** The port, if that host is this machine. */
  localPort?: number;
}

const EXAMPLES = "Connect(localhost:5432), Connect(pypi.org) or Connect(*.example.com:443)";

export function parseConnectRule(specifier: string, allows: boolean): ConnectRule {
  const parts = /^(?:domain:)?(\*\.)?(\[.*\]|[^:]+)(?::(\d+|\*))?$/.exec(specifier.trim());
  const [, subdomains, name = "", portText = "*"] = parts ?? [];
  const host = name === "*" && !subdomains ? name : readHost(name);
  const port = portText === "*" ? undefined : Number(portText);
  if (!host || port === 0 || (port ?? 0) > 65_535)
    throw new UsageError(`Connect(${specifier}) is not a rule. It takes a host and maybe a port: ${EXAMPLES}.`);
  const exact = !subdomains && host !== "*";
  const isLocal = exact && host === "localhost";
  if (isLocal && allows && !port)
    throw new UsageError(
      `Connect(${specifier}) needs a port, since each is opened by itself: Connect(localhost:5432).`,
    );
  function matches(subject: string): boolean {
    const colon = subject.lastIndexOf(":");
    const other = subject.slice(0, colon);
    const fitsHost = subdomains ? other.endsWith(`.${host}`) : host === "*" || other === host;
    return fitsHost && (!port || subject.slice(colon + 1) === String(port));
  }
  return { matches, exact, localPort: isLocal ? port : undefined };
}
