import * as z from "zod/mini";
import { EFFORTS } from "../../core/model.ts";
import { WIRES } from "../../providers/endpoints.ts";

const positive = z.number().check(z.positive("must be over 0"));
const rate = z.number().check(z.gte(0, "must be 0 or more"));
/** What becomes an argument, a variable or a header, none of which can hold a NUL. */
const scalar = z.pipe(
  z
    .union([z.string(), z.number(), z.boolean()], "must be text, a number, true or false")
    .check(z.refine((value) => !String(value).includes("\0"), "must not hold a NUL character")),
  z.transform(String),
);
const texts = z.record(z.string(), scalar);

const permissions = z.partial(
  z.strictObject({
    allow: z.array(z.unknown()),
    ask: z.array(z.unknown()),
    deny: z.array(z.unknown()),
    additionalDirectories: z.array(z.string()),
    defaultMode: z.string(),
    disableBypassPermissionsMode: z.union([z.string(), z.boolean()]),
  }),
);

const endpoint = z.strictObject({
  baseUrl: z.optional(z.string()),
  wire: z.optional(z.enum(WIRES)),
  keyVariable: z.optional(z.string()),
  keyCommand: z.optional(z.string()),
  headers: z.optional(texts),
  webSearch: z.optional(z.boolean()),
  reasoning: z.optional(z.enum(["returned", "always", "never"])),
  outputCapField: z.optional(z.enum(["max_tokens", "max_completion_tokens"])),
});

const model = z.partial(
  z.strictObject({
    price: z.strictObject({ input: rate, output: rate, cacheRead: z.optional(rate), cacheWrite: z.optional(rate) }),
    window: positive,
    maxOutput: positive,
    textToolCalls: z.boolean(),
    guided: z.boolean(),
  }),
);

const hook = z.partial(
  z.strictObject({
    type: z.string(),
    command: z.string(),
    args: z.array(scalar),
    timeout: positive,
    if: z.string(),
    shell: z.string(),
    async: z.boolean(),
    asyncRewake: z.boolean(),
    once: z.boolean(),
    statusMessage: z.string(),
  }),
);
const hookGroup = z.strictObject({ matcher: z.nullish(z.string()), hooks: z.array(hook) });

const oauth = z.partial(
  z.strictObject({
    clientId: z.string(),
    clientSecret: z.string(),
    clientMetadataUrl: z.string(),
    callbackPort: positive,
    scopes: z.string(),
  }),
);

const mcpServer = z.partial(
  z.strictObject({
    type: z.string(),
    command: z.string(),
    args: z.array(scalar),
    env: texts,
    url: z.string(),
    headers: texts,
    timeout: positive,
    disabled: z.boolean(),
    cwd: z.string(),
    oauth,
  }),
);

export const serverPattern = z.union([
  z.object({ serverName: z.string() }),
  z.object({ serverCommand: z.array(z.string()) }),
  z.object({ serverUrl: z.string() }),
]);

const lspServer = z.strictObject({
  command: z.string(),
  args: z.optional(z.array(scalar)),
  env: z.optional(texts),
  extensionToLanguage: z.record(z.string(), z.string()),
  initializationOptions: z.optional(z.unknown()),
  settings: z.optional(z.unknown()),
});

/** Objects are strict so that unknown keys are reported. They are named in a warning, never refused. */
export const settingsSchema = z.partial(
  z.strictObject({
    $schema: z.string(),
    model: z.string(),
    effort: z.enum(EFFORTS),
    permissions,
    allowNetwork: z.boolean(),
    check: z.string(),
    testPaths: z.array(z.string()),
    rebuilt: z.array(z.string()),
    env: texts,
    endpoints: z.record(z.string(), endpoint),
    models: z.record(z.string(), model),
    timeoutSeconds: positive,
    parallelSubagents: z.int().check(z.gte(1, "must be 1 to 12"), z.lte(12, "must be 1 to 12")),
    compaction: z.partial(
      z.strictObject({
        threshold: z.number().check(z.gte(0.1, "must be 0.1 to 0.95"), z.lte(0.95, "must be 0.1 to 0.95")),
        keepTokens: rate,
        early: z.boolean(),
      }),
    ),
    hooks: z.record(z.string(), z.array(hookGroup)),
    statusLine: z.partial(z.object({ type: z.string(), command: z.string() })),
    mcpServers: z.record(z.string(), mcpServer),
    lspServers: z.record(z.string(), lspServer),
    enabledPlugins: z.record(z.string(), z.boolean()),
    disableAllHooks: z.boolean(),
    disabledMcpjsonServers: z.array(z.string()),
    allowedMcpServers: z.array(serverPattern),
    deniedMcpServers: z.array(serverPattern),
    availableModels: z.array(z.string()),
    allowManagedHooksOnly: z.boolean(),
    allowManagedPermissionRulesOnly: z.boolean(),
    allowManagedMcpServersOnly: z.boolean(),
  }),
);

/** `flaw` is why it can't run as it is written. */
export type HookSetting = z.output<typeof hook> & { flaw?: string };
export type McpServer = z.output<typeof mcpServer> & { flaw?: string };
export type ServerPattern = z.output<typeof serverPattern>;
export type HookGroup = z.output<typeof hookGroup>;

export type SettingsValues = z.output<typeof settingsSchema> & {
  /** No file has these keys. They are worked out from `env`, and from the headers of a project's subagents. */
  providerEnv?: Record<string, string>;
  subagentModels?: string[];
};
