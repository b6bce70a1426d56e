// Sorts whatever an SDK threw, or a stream reported, into what the loop should do about it.
import { isRecord, jsonOrText, messageOf, oneLine } from "../base/text.ts";
import type { ModelFailure, ModelRequest } from "../core/model.ts";
import { withCertificateRemedy } from "../net/certificates.ts";
import type { Exchange } from "../net/http.ts";
import type { Endpoint } from "./endpoints.ts";
import { hasImages, findRemedy } from "./refusals.ts";
import { statedWaitMs } from "./waits.ts";

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "i");

const OVERFLOW = anyOf(
  /(prompt|input) (is )?too long|prompt exceeds|too many (input )?tokens|(input|prompt) token count/,
  /context_length_exceeded|exceed_context_size|context (window|length|size|limit)|request_too_large/,
  /maximum (allowed )?(prompt|input) length|range of input length|reduce the length of the messages/,
  /exceeded model token limit|max_new_tokens`? must be <=/,
);
const TOKENS_SENT =
  /(\d+) tokens >|n_prompt_tokens\D+(\d+)|resulted in (\d+)|(?:token count|input length) (?:of |\()?(\d+)\)? exceeds/i;
const TOKENS_ALLOWED = anyOf(
  /\d (?:tokens )?> (\d+)|n_ctx\D+(\d+)|context length (?:is|of) (?:only )?(\d+)/,
  /input length of (\d+)|input length should be \[\d+, ?(\d+)|exceeds the limit of (\d+)|tokens allowed \((\d+)/,
);
const QUOTA = anyOf(
  /insufficient_quota|credit.balance|spend.limit|usage_limit_exceeded|insufficient (balance|credits)/,
  /exceeded your current quota|\bquota_exceeded|reached your specified API usage limits/,
);
/** Gemini gives a wait of seconds even for an allowance that renews only the next day. */
const DAILY_QUOTA = /PerDay|per[_-]day/;
/** A filter objects to what the conversation holds. The first pattern is for the codes that name a policy. */
const POLICY_STOP = anyOf(
  /"(?:code|type)":"(\w+_policy(?:_violation)?|content_filter)"/,
  /data_?inspection_?failed|input new_sensitive|content exists risk|"code":"1301"/,
  /(?:prompt|input) was flagged|request blocked[^]*invalid_prompt/,
);
const THINKING = anyOf(
  /(signature|bound to a different)[^]*thinking|thinking[^]*(signature|bound to a different|cannot be modified)/,
  /encrypted.content|item .* of type 'reasoning'|thought.signature/,
);
const RATE_LIMIT = /rate.limit|too many requests|tokens per min|RESOURCE_EXHAUSTED/i;
/** One request that is larger than a whole minute's allowance, which no wait will let through. */
const OVER_A_MINUTE = /too large[^]*tokens per min[^]*?limit:? (\d+)/i;
/** Groq checks the model's call itself, and refuses the request if the call is bad. Another try may go well. */
const BAD_GENERATION = /tool_use_failed|output_parse_failed/;
const FINAL_IN_STREAM = /invalid_request|authentication|permission_error|not_found|invalid_prompt/;
const CERTIFICATE = /certificate|CERT_/i;
/** llama.cpp answers 500 for what its chat template refuses. An error inside a stream has no status. */
const REFUSING_STATUSES = new Set([undefined, 400, 413, 422, 500]);
const LONGEST_MESSAGE = 500;
/** The word that a message is cut in may be the start of a key, and the log removes only whole ones. */
const CUT_WORD = /[\w.+/=-]+…$/;

/** The fields that both SDKs' errors have. */
interface ServiceError {
  status?: number;
  error?: unknown;
  headers?: { get(name: string): string | null };
  cause?: unknown;
}

interface Sent {
  endpoint: Endpoint;
  /** PROVIDER/ID. */
  model: string;
  exchange: Exchange;
  request: ModelRequest;
  /** The key that the endpoint's command gave for this request. */
  key?: string;
}

/** A service's error, in words and with all its fields. */
interface Complaint {
  status?: number;
  said: string;
  text: string;
}

function innermostMessage(body: unknown): string | undefined {
  if (typeof body === "string") return body;
  if (Array.isArray(body)) return innermostMessage(body[0]);
  if (!isRecord(body)) return undefined;
  const message = innermostMessage(body.error ?? body.message ?? body.detail ?? body.msg);
  // A failed validation names its field apart from its message.
  if (message && Array.isArray(body.loc)) return `${body.loc.join(".")}: ${message}`;
  // OpenRouter says only that the provider failed, and keeps that one's answer here.
  const raw = isRecord(body.metadata) ? body.metadata.raw : undefined;
  const cause = innermostMessage(typeof raw === "string" ? jsonOrText(raw) : raw) ?? (raw && JSON.stringify(raw));
  return typeof cause === "string" && cause ? `${message ?? "Error"}: ${cause}` : message;
}

/** A JSON body that holds a message. OpenAI's SDK keeps only a top-level `error`, and no SDK looks for one in a 200. */
export function errorInBody({ body }: Exchange): unknown {
  const value = jsonOrText(body ?? "");
  return typeof value === "object" && innermostMessage(value) ? value : undefined;
}

function findNumber(text: string, pattern: RegExp): number | undefined {
  const ungrouped = text.replace(/(?<=\d),(?=\d{3}\b)/g, "");
  return Number(pattern.exec(ungrouped)?.slice(1).find(Boolean)) || undefined;
}

type FailureCause = Pick<ModelFailure, "failure" | "tokens" | "traits" | "rateLimited"> & { advice?: string };

/** What a refusal says is wrong with the request itself, if anything. */
function readRefusal({ status, said, text }: Complaint, { endpoint, request }: Sent): FailureCause | undefined {
  const isRefusal = REFUSING_STATUSES.has(status);
  const withImages = hasImages(request);
  const isTooLarge = status === 413 || OVERFLOW.test(text);
  // OpenRouter answers 404 where no host of the model takes some part of the request.
  const mayNamePart = (isRefusal && !isTooLarge) || status === 404;
  const remedy = mayNamePart ? findRemedy({ text, said, wire: endpoint.wire, request }) : undefined;
  if (remedy) return { failure: "part_refused", traits: remedy.traits, advice: `From now on Kerf ${remedy.action}.` };
  if (!isRefusal) return undefined;
  if (withImages && (status === 413 || /image|vision|multimodal/i.test(text))) return { failure: "image_rejected" };
  if (isTooLarge)
    return {
      failure: "overflow",
      tokens: { sent: findNumber(text, TOKENS_SENT), allowed: findNumber(text, TOKENS_ALLOWED) },
    };
  return THINKING.test(text) ? { failure: "thinking_rejected" } : undefined;
}

function adviceOn({ status, text }: Complaint, { endpoint, model }: Sent): string | undefined {
  const { keyVariable, keySource, baseUrl } = endpoint;
  if (text.includes("anthropic-workspace-id")) return "Set ANTHROPIC_WORKSPACE_ID to the id of your workspace.";
  // OpenRouter wants credit for the whole cap before it starts.
  if (status === 402 && /max_tokens/.test(text))
    return `Add credit, or set a lower models["${model}"].maxOutput in settings.`;
  if (status === 401 || status === 403)
    return keySource ? "Check the endpoint's keyCommand." : `Check the key${keyVariable ? ` in ${keyVariable}` : ""}.`;
  return status === 404
    ? `Check the model's name, which \`kerf models\` lists, and the address ${baseUrl}.`
    : undefined;
}

function read(complaint: Complaint, sent: Sent): FailureCause {
  const { status, text } = complaint;
  // This comes first, as the error quotes what the model wrote.
  if (BAD_GENERATION.test(text)) return { failure: "transient" };
  const [isStopped, policy] = POLICY_STOP.exec(text) ?? [];
  if (isStopped)
    return { failure: "refused", advice: `The service stopped this under its policy${policy ? ` (${policy})` : ""}.` };
  if (DAILY_QUOTA.test(text) && RATE_LIMIT.test(text))
    return { failure: "fatal", advice: "This is the quota for the day. Use another model, or wait until it renews." };
  if (QUOTA.test(text) && !/retry in|retryDelay/i.test(text)) return { failure: "fatal" };
  const allowed = findNumber(text, OVER_A_MINUTE);
  if (allowed) {
    const advice = `From now on Kerf keeps each request, with its output cap, under ${allowed} tokens.`;
    return {
      failure: "overflow",
      rateLimited: true,
      tokens: { allowed, sent: findNumber(text, /requested:? (\d+)/i) },
      advice,
    };
  }
  if (status === 429 || ((status === undefined || status === 413) && RATE_LIMIT.test(text)))
    return { failure: "transient", rateLimited: true };
  if (status === 401 && sent.endpoint.keySource?.refuse())
    return { failure: "transient", advice: "Kerf asks keyCommand for a new key." };
  const refusal = readRefusal(complaint, sent);
  if (refusal) return refusal;
  const mayPass =
    status === undefined ? !FINAL_IN_STREAM.test(text) : status === 408 || status === 409 || status >= 500;
  return { failure: mayPass ? "transient" : "fatal", advice: adviceOn(complaint, sent) };
}

export const brokenStream = (what: string): ModelFailure => ({ failure: "transient", message: what, billable: true });

function connectionFailure(thrown: unknown, host: string, exchange: Exchange): ModelFailure {
  let cause = thrown;
  while (cause instanceof Error && cause.cause) cause = cause.cause;
  const why = messageOf(cause) || ((cause as NodeJS.ErrnoException).code ?? "unknown cause");
  if (exchange.stalled || exchange.sent)
    return { ...brokenStream(`The call to ${host} broke off: ${why}.`), billable: exchange.sent };
  return {
    failure: CERTIFICATE.test(why) ? "fatal" : "unreachable",
    message: `Could not reach ${host}: ${withCertificateRemedy(why)}.`,
    billable: false,
  };
}

export function classify(thrown: unknown, sent: Sent): ModelFailure {
  const { status, error, headers } = thrown as ServiceError;
  const { host } = new URL(sent.endpoint.baseUrl);
  if (status === undefined && error === undefined) return connectionFailure(thrown, host, sent.exchange);
  const reported = errorInBody(sent.exchange) ?? error;
  const words = innermostMessage(reported) ?? (sent.exchange.body || messageOf(thrown));
  const keyless = sent.key ? words.replaceAll(sent.key, "[key]") : words;
  const said = oneLine(keyless, LONGEST_MESSAGE).replace(CUT_WORD, "…").replace(/\.?$/, ".");
  const text = `${said} ${JSON.stringify(reported)}`;
  const { advice, ...reading } = read({ status, said, text }, sent);
  return {
    ...reading,
    message: [`${host} ${status ? `answered ${status}` : "reported an error"}:`, said, advice]
      .filter(Boolean)
      .join(" "),
    billable: status === undefined,
    retryAfterMs: statedWaitMs(headers, text),
  };
}
