import { PassThrough } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { TextQuestion } from "../../src/terminal/dialogs.ts";
import { LineSurface } from "../../src/terminal/line-surface.ts";

test("of two questions that are asked at once, each gets its own answer", async () => {
  const keyboard = new PassThrough();
  vi.spyOn(process, "stdin", "get").mockReturnValue(keyboard);
  vi.spyOn(process.stdout, "write").mockReturnValue(true);
  onTestFinished(() => vi.restoreAllMocks());
  const surface = new LineSurface({ busy: true, submit() {} });

  const answers = ["First?", "Second?"].map((title) => surface.ask(new TextQuestion(title)));
  for (const line of ["one\n", "two\n"]) {
    await nextTurn();
    keyboard.write(line);
  }
  expect(await Promise.all(answers)).toEqual(["one", "two"]);
});
