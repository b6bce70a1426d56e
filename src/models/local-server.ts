// The window and size of a model on the user's own server, and what they should know of how that server is set up.
import type { Probe, ServerFacts } from "../providers/probe.ts";
import { askServer } from "../providers/server-window.ts";

type Warn = (message: string) => void;

/** Ollama's default on most machines, and LM Studio's. */
const USUAL_WINDOW = 4096;
/** Below this, a few files fill the window. */
const USEFUL_WINDOW = 16_000;
const ENLARGE = {
  ollama: "Start Ollama with OLLAMA_CONTEXT_LENGTH=32768, or set num_ctx in a Modelfile.",
  "llama.cpp": "Start llama-server with a larger --ctx-size.",
  vLLM: "Start it with a larger --max-model-len.",
  "LM Studio": "Load the model with a larger context length: lms load --context-length 32768.",
};

const dropsSilently = ({ server }: ServerFacts): boolean => server === "ollama" || server === "LM Studio";

/** The smaller of the server's window and the one that the user gave, where either is known. */
function usableWindow(facts: ServerFacts, model: string, given: number | undefined, warn: Warn): number {
  const { server, window } = facts;
  const name = server === "ollama" ? "Ollama" : server;
  const drops = dropsSilently(facts) ? " It drops the oldest messages beyond that, without a word." : "";
  if (facts.hidesTools)
    warn(
      `The chat template of ${model} knows no tools, so the model can't use any. Serve another model, or give llama-server a --chat-template-file.`,
    );
  if (window === undefined) {
    if (!given)
      warn(
        `${name} does not say what window ${model} has, so Kerf takes it for ${USUAL_WINDOW} tokens.${drops} Give the real one with --context-window.`,
      );
    return given ?? USUAL_WINDOW;
  }
  const runs = `${name} runs ${model} with a window of only ${window} tokens`;
  if (given && given > window) warn(`${runs}, so Kerf uses that and not ${given}.${drops} ${ENLARGE[server]}`);
  else if (drops && window < USEFUL_WINDOW)
    warn(`${runs}.${drops} Kerf summarises to stay inside it. ${ENLARGE[server]}`);
  return Math.min(window, given ?? window);
}

/** `given` is the window that the user gave. Past `dropsPast` tokens, the server cuts a request and gives no error. */
export async function servedModel(
  probe: Probe,
  given: number | undefined,
  warn: Warn,
): Promise<Pick<ServerFacts, "window" | "parameters"> & { dropsPast?: number }> {
  const facts = await askServer(probe);
  if (!facts) return { window: given };
  const window = usableWindow(facts, probe.model, given, warn);
  return {
    window,
    parameters: facts.parameters,
    dropsPast: dropsSilently(facts) ? (facts.window ?? window) : undefined,
  };
}
