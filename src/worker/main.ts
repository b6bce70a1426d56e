// The worker process. It has no environment, and ends when Kerf does.
import { messageOf } from "../base/text.ts";
import { textOfHtml } from "../workspace/html-text.ts";
import { applyHunk } from "../workspace/patch/apply.ts";
import { pagesOfPdf } from "../workspace/pdf-pages.ts";
import { replaceText, copyEndings } from "../workspace/replace.ts";
import { scaleImage } from "../workspace/scale-image.ts";
import { definitionsOfFiles, definitionsOfText } from "../syntax/symbols/extract.ts";
import { rankDefinitions } from "../syntax/symbols/references.ts";
import { suspectedErrors } from "../syntax/suspects.ts";
import { planRefactoring } from "../refactor/plan.ts";
import { wireNewCode } from "../refactor/wire.ts";
import { parseInlineTests } from "../toolchains/find-inline.ts";
import { listFunctions, placeProbes } from "../toolchains/probes/place.ts";

const tasks = {
  definitionsOfText,
  definitionsOfFiles,
  rankDefinitions,
  suspectedErrors,
  listFunctions,
  parseInlineTests,
  placeProbes,
  planRefactoring,
  wireNewCode,
  pagesOfPdf,
  scaleImage,
  textOfHtml,
  replaceText: (input: Parameters<typeof replaceText>) => replaceText(...input),
  copyEndings: (input: Parameters<typeof copyEndings>) => copyEndings(...input),
  applyHunk: (input: Parameters<typeof applyHunk>) => applyHunk(...input),
};

export type Tasks = typeof tasks;
type Request = { task: keyof Tasks; input: never };
export type Reply = { value: unknown } | { error: string };

async function replyTo({ task, input }: Request): Promise<Reply> {
  try {
    return { value: await tasks[task](input) };
  } catch (error) {
    return { error: messageOf(error) };
  }
}

process.on("message", (request: Request) => void replyTo(request).then((reply) => process.send?.(reply)));
process.on("disconnect", () => process.exit());
