// The editor, as one session reaches it.
import {
  type AgentContext,
  type CreateElicitationRequest,
  CreateElicitationResponse,
  type ElicitationAcceptAction,
  type ElicitationPropertySchema,
  type ElicitationSchema,
  type PermissionOption,
  type RequestPermissionRequest,
  type SessionUpdate,
  type ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import { aborted } from "../base/signals.ts";
import { mapStrings } from "../base/text.ts";
import type { Secrets } from "../core/secrets.ts";
import type { FormAnswer } from "../extensions/mcp/forms.ts";

export type Option<Value> = Omit<PermissionOption, "optionId"> & { id: string; value: Value };

/** These hide the options' names and have one key for each kind, which would choose the last and widest unseen. */
const CHOOSING_BY_KIND = ["CodeCompanion.nvim"];

export class Editor {
  readonly #client: AgentContext;
  readonly #sessionId: string;
  readonly #secrets: Secrets;
  readonly #choosesByKind: boolean;

  /** Editors store what they are sent, and previews and live output have not passed the log, so `secrets` go here. */
  constructor(client: AgentContext, sessionId: string, secrets: Secrets, name = "") {
    this.#client = client;
    this.#sessionId = sessionId;
    this.#secrets = secrets;
    this.#choosesByKind = CHOOSING_BY_KIND.includes(name);
  }

  /** Updates arrive in the order of the calls. One fails only if the editor has gone, which ends the session anyway. */
  readonly send = (update: SessionUpdate): void => {
    this.#client.notify("session/update", this.#masked({ sessionId: this.#sessionId, update })).catch(() => {});
  };

  /** Of each kind, the usual choice comes first. Undefined if the turn was stopped, or the editor chose none of these. */
  async choose<Value>(
    toolCall: ToolCallUpdate,
    choices: readonly Option<Value>[],
    signal: AbortSignal,
  ): Promise<Value | undefined> {
    const offered = choices.filter(
      (choice) => !this.#choosesByKind || choice === choices.find(({ kind }) => kind === choice.kind),
    );
    const options = offered.map(({ id, name, kind }) => ({ optionId: id, name, kind }));
    const request = this.#masked<RequestPermissionRequest>({ sessionId: this.#sessionId, toolCall, options });
    const chosenId = this.#client
      .request("session/request_permission", request, { cancellationSignal: signal })
      .then(({ outcome }) => (outcome.outcome === "selected" ? outcome.optionId : undefined))
      .catch(() => undefined);
    const id = await Promise.race([chosenId, aborted(signal)]);
    return offered.find((choice) => choice.id === id)?.value;
  }

  /** The values of a form, by field. There are none if it was not sent in. */
  async fillIn(
    message: string,
    properties: Record<string, ElicitationPropertySchema>,
    signal: AbortSignal,
  ): Promise<NonNullable<ElicitationAcceptAction["content"]>> {
    return (await this.showForm(message, { type: "object", properties }, signal)).content ?? {};
  }

  async showForm(message: string, requestedSchema: ElicitationSchema, signal: AbortSignal): Promise<FormAnswer> {
    const request: CreateElicitationRequest = { mode: "form", sessionId: this.#sessionId, message, requestedSchema };
    const answer = this.#client
      .request("elicitation/create", request, { cancellationSignal: signal })
      .then((response): FormAnswer =>
        CreateElicitationResponse.isAccept(response)
          ? { action: "accept", content: response.content ?? {} }
          : { action: response.action === "decline" ? "decline" : "cancel" },
      )
      .catch(() => undefined);
    return (await Promise.race([answer, aborted(signal)])) ?? { action: "cancel" };
  }

  #masked<Message>(message: Message): Message {
    return mapStrings(message, this.#secrets.mask);
  }
}
