// The engine's process. There a crash in native code costs one call, and its output spoils no screen.
// The build bundles it into ENGINE_PROGRAM, which runs in the folder where the library is installed.
import type { Order, OrderOutcome, Report } from "../protocol.ts";
import { complete } from "./complete.ts";
import type { Library } from "./library-types.ts";
import { type Loaded, load, type OrderControl } from "./load.ts";
import { readVocabulary } from "./vocabulary.ts";

const LIBRARY = "node-llama-cpp";

let loaded: Loaded;
let controller = new AbortController();

function report(message: Report): void {
  process.send?.(message);
}

async function carryOut(order: Exclude<Order, { stop: true }>, turn: OrderControl): Promise<OrderOutcome> {
  if ("completion" in order) return complete(loaded, order.completion, turn);
  loaded = await load((await import(LIBRARY)) as Library, order.load);
  const { model, context } = loaded;
  return {
    type: "loaded",
    window: context.window,
    trainedWindow: model.trainContextSize,
    parameters: model.fileInsights.totalParameters,
    departs: !context.sequence.needsCheckpoints,
    vocabulary: readVocabulary(model),
  };
}

process.on("message", (order: Order) => {
  if ("stop" in order) return controller.abort();
  controller = new AbortController();
  carryOut(order, { signal: controller.signal, report }).then(report, (error: Error) =>
    report({ type: "failed", message: error.message }),
  );
});
// An ordinary exit would wait for the native threads.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
