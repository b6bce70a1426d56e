import { expect, test } from "vitest";
import { describeLoss } from "../../src/verdict/describe-edit.ts";

const table = (rows, more = "") => `func TestCheck(t *testing.T) {\n${rows.join("\n")}\nrun(rows)\n${more}}\n`;
const ADDED = 't.Errorf("no message for %q", row)\n';

test("an altered line is shown beside the one in its place, not one that was added elsewhere", () => {
  const after = table(['{">2", "3.0.0", true},', '{"<=1.1", "1.1.1", true},'], ADDED);
  expect(describeLoss("a_test.go", table(['{"<=1.1", "1.1.1", false},']), after)).toEqual({
    was: '{"<=1.1", "1.1.1", false},',
    now: '{"<=1.1", "1.1.1", true},',
  });
});

test("a line that nothing replaced is shown alone", () => {
  expect(describeLoss("a_test.go", table(['{"^1", false},']), table([], ADDED))).toEqual({ was: '{"^1", false},' });
});

test("of several lines in its place, the one that is shown asks the same", () => {
  const after = table(['{"^0.0.1", "0.1.3", false},', '{"^0.0.3", "0.1.3", true},']);
  expect(describeLoss("a_test.go", table(['{"^0.0.1", "0.1.3", true},']), after).now).toContain("false");
});
