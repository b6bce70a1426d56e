// One spelling for each host, so that a rule and a connection can be compared.

/** A place to connect to. `host` is as `readHost` gives it. */
export interface Target {
  host: string;
  port: number;
}

const THIS_MACHINE = new Set(["localhost", "127.0.0.1", "[::1]"]);

/** In lower case and ASCII, with no dot at its end, and an IPv6 address in brackets. Undefined for what is no host. */
export function readHost(text: string): string | undefined {
  const address = `http://${/^[^[].*:|^:/.test(text) ? `[${text}]` : text}/`;
  if (/[\s/\\@?#]|\]./.test(text) || !URL.canParse(address)) return undefined;
  const host = new URL(address).hostname.replace(/\.$/, "");
  if (THIS_MACHINE.has(host)) return "localhost";
  return /^([\w-][\w.-]{0,252}|\[[\da-f:]+\])$/.test(host) ? host : undefined;
}

export const withPort = ({ host, port }: Target): string => `${host}:${port}`;

/** As a question and a new rule name it. The web's own ports go without saying. */
export const nameTarget = (target: Target): string =>
  target.host !== "localhost" && [80, 443].includes(target.port) ? target.host : withPort(target);

/** The hosts of the web addresses in a text. */
export const findTargets = (text: string): Target[] =>
  [...text.matchAll(/\bhttp(s?):\/\/(?:[^\s/@]{0,500}@)?([\w.-]+|\[[\da-f:]+\])(?::(\d+))?/gi)].flatMap(
    ([, secure, name = "", port]) => {
      const host = readHost(name);
      return host ? { host, port: Number(port ?? (secure ? 443 : 80)) } : [];
    },
  );
