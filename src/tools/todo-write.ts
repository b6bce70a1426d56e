import * as z from "zod/mini";
import type { Todo } from "../core/entries.ts";
import { clip } from "../base/text.ts";
import type { Tool } from "../core/tool.ts";
import { defineTool, described, filledText } from "./define.ts";

const MOST_TODOS = 100;

function differences(before: readonly Todo[], after: readonly Todo[]): string[] {
  const statusOf = (todos: readonly Todo[], content: string): string | undefined =>
    todos.find((todo) => todo.content === content)?.status;
  const changed = after.flatMap(({ content, status }) => {
    const was = statusOf(before, content);
    return was === status ? [] : `${was ? `${was} -> ${status}` : `added as ${status}`}: ${content}`;
  });
  return [...changed, ...before.flatMap(({ content }) => (statusOf(after, content) ? [] : `removed: ${content}`))];
}

const todo = z.object({
  content: filledText(),
  active_form: described(filledText(), "Like: Running tests"),
  status: z.enum(["pending", "in_progress", "completed"]),
});

export const todoWriteTool = (): Tool =>
  defineTool({
    name: "todo_write",
    title: "Todos",
    kind: "note",
    aliases: ["TodoWrite"],
    onlyReads: true,
    dispensable: true,
    description: "Set the todo list the user sees. For 3+ steps.",
    input: z.object({ todos: z.array(todo).check(z.maxLength(MOST_TODOS, `must have at most ${MOST_TODOS} items`)) }),
    example: { todos: [{ content: "Run tests", active_form: "Running tests", status: "in_progress" }] },
    prepare: ({ todos }, { log }) => ({
      effects: [],
      run() {
        const done = todos.every(({ status }) => status === "completed");
        const changes = clip(differences(log.state.todos, todos).join("\n"), 4000) || "Nothing changed.";
        return {
          output: done ? `${changes}\nAll done: the list is cleared.` : changes,
          data: { todos: done ? [] : todos },
        };
      },
    }),
  });
