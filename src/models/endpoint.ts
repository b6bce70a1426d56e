// From a provider's name to its endpoint: the preset, as settings and the environment change it.
import { UsageError } from "../base/errors.ts";
import type { Environment } from "../config/environment.ts";
import { childEnvironment, keyFrom, VARIABLE_REFERENCE } from "../config/keys.ts";
import type { Settings } from "../config/settings/load.ts";
import type { Endpoint, ServiceHabits, Wire } from "../providers/endpoints.ts";
import { presetOf, PRESETS } from "../providers/presets.ts";
import { keySource } from "./key-command.ts";

export class NoKeyError extends UsageError {}

export interface Providers {
  env: Environment;
  settings: Settings;
  /** Hears each key that an endpoint's command yields. */
  onKey?(key: string): void;
}

type OwnEndpoint = Settings["endpoints"][string];

export const providerNames = (settings: Settings): string[] => [
  ...new Set([...Object.keys(PRESETS), ...Object.keys(settings.endpoints)]),
];

export function unknownProvider(provider: string, settings: Settings): UsageError {
  const known = [...providerNames(settings), "local"].join(", ");
  return new UsageError(`There is no provider "${provider}". A model is PROVIDER/ID, and the providers are ${known}.`);
}

export const ownEndpoint = (provider: string, settings: Settings): OwnEndpoint | undefined =>
  Object.hasOwn(settings.endpoints, provider) ? settings.endpoints[provider] : undefined;

const listKeyVariables = (provider: string, settings: Settings): string[] => {
  const named = ownEndpoint(provider, settings)?.keyVariable;
  return named ? [named] : (presetOf(provider).keyVariables ?? []);
};

export const hasKey = (provider: string, { env, settings }: Providers): boolean =>
  Boolean(ownEndpoint(provider, settings)?.keyCommand) ||
  listKeyVariables(provider, settings).some((variable) => keyFrom(env, variable));

function findCredentials(provider: string, providers: Providers): Pick<Endpoint, "key" | "keyVariable" | "keySource"> {
  const { env, settings } = providers;
  const own = ownEndpoint(provider, settings);
  if (own?.keyCommand) {
    const place = { env: childEnvironment(env, settings), cwd: env.home };
    const setting = `endpoints.${provider}.keyCommand`;
    return {
      keySource: keySource({ command: own.keyCommand, setting, ...place, onKey: (key) => providers.onKey?.(key) }),
    };
  }
  const variables = listKeyVariables(provider, settings);
  const keyVariable = variables.find((variable) => keyFrom(env, variable)) ?? variables[0];
  const key = keyVariable && keyFrom(env, keyVariable);
  if (keyVariable && !key && (own?.keyVariable || !(own?.baseUrl || presetOf(provider).keyOptional)))
    throw new NoKeyError(`${provider}/ needs a key. Set ${keyVariable}.`);
  if (key && /[^!-~]/.test(key)) throw new UsageError(`${keyVariable} has a space or a character that no key has.`);
  return { key, keyVariable };
}

function findAddress(provider: string, wire: Wire, { env, settings }: Providers): string {
  const { urlVariable, baseUrl, exampleUrl, complete } = presetOf(provider);
  const setting = `endpoints.${provider}.baseUrl`;
  const given = urlVariable && env.variables[urlVariable]?.trim();
  const own = ownEndpoint(provider, settings)?.baseUrl;
  const address = given || own || baseUrl?.(env.variables);
  if (!address)
    throw new UsageError(
      `${provider}/ needs its server's address. Set ${urlVariable ? `${urlVariable}, such as ${exampleUrl}` : setting}.`,
    );
  try {
    const isAsWritten = address === own && /\/\/[^/]+\/./.test(address);
    const whole = isAsWritten ? address : (complete?.(address, wire) ?? address);
    if (/^https?:$/.test(new URL(whole).protocol)) return whole;
  } catch {
    // It gets the same message as an address of another scheme.
  }
  throw new UsageError(`${given ? urlVariable : setting} must be an http:// or https:// address.`);
}

function buildHeaders(provider: string, { env, settings }: Providers): Record<string, string> {
  const headers = new Map<string, string>();
  const add = (name: string, value: string, source: string): void => {
    // The value is not shown: it may be a key.
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /[^ -~]/.test(value))
      throw new UsageError(`${source} has a character that no header may have.`);
    headers.set(name.toLowerCase(), value);
  };
  for (const [name, variable] of Object.entries(presetOf(provider).headerVariables ?? {})) {
    const value = env.variables[variable]?.trim();
    if (value) add(name, value, variable);
  }
  for (const [name, template] of Object.entries(ownEndpoint(provider, settings)?.headers ?? {})) {
    const source = `endpoints.${provider}.headers[${JSON.stringify(name)}]`;
    const expandReference = (_reference: string, variable: string): string => {
      const value = keyFrom(env, variable);
      if (value === undefined) throw new UsageError(`${source} needs the variable ${variable}, which is not set.`);
      return value;
    };
    add(name, template.replace(VARIABLE_REFERENCE, expandReference), source);
  }
  return Object.fromEntries(headers);
}

/** Throws a UsageError that says what to set. `model` matters where a service has more than one wire. */
export function resolveEndpoint(provider: string, providers: Providers, model = ""): Endpoint {
  const { settings } = providers;
  if (!providerNames(settings).includes(provider)) throw unknownProvider(provider, settings);
  const own = ownEndpoint(provider, settings) ?? {};
  const { wireOf, traits, keyHeader, signsCalls, routes, searches, hasNoList, ...preset } = presetOf(provider);
  const wire = own.wire ?? wireOf?.(model) ?? preset.wire ?? "chat";
  const habits: ServiceHabits = {
    wire,
    traits: {
      ...traits,
      ...(own.reasoning && { reasoning: own.reasoning }),
      ...(own.outputCapField && { cap_field: own.outputCapField }),
    },
    // A command's key is a token, which such a service wants as a bearer's.
    keyHeader: own.keyCommand && keyHeader ? "authorization" : keyHeader,
    signsCalls,
    routes,
    searches: wire !== "chat" && (own.webSearch ?? searches),
    hasNoList,
  };
  return {
    ...habits,
    ...findCredentials(provider, providers),
    baseUrl: findAddress(provider, wire, providers),
    headers: buildHeaders(provider, providers),
  };
}
