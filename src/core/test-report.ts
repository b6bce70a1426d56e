// What a test runner said. It is read once, where its command ends, and the log keeps it.
import { count } from "../base/text.ts";

export interface TestFailure {
  /** Of the test, or of the file or package that did not load. */
  name?: string;
  /** A few lines. Only the first failures of a report have these, and their places. */
  message: string;
  /** Paths are from the project's root, or else as the runner gave them. */
  places: { path: string; line: number }[];
  /** The code did not build or load, so its tests did not run. */
  unloaded?: boolean;
}

/** A count is absent where the runner gives none. */
export interface TestReport {
  runners: string[];
  passed?: number;
  failed?: number;
  skipped?: number;
  /** Files that declared no test, and passed by running to their end. */
  scripts?: number;
  failures: TestFailure[];
}

export const hasFailures = ({ failed, failures }: TestReport): boolean => Boolean(failed) || failures.length > 0;

export const ranNoTest = (report: TestReport): boolean =>
  report.passed === 0 && !report.scripts && !hasFailures(report);

/** Such as "1 failed, 12 passed". */
export function describeTotals(report: TestReport): string {
  const { passed = 0, scripts = 0, skipped, failures } = report;
  const unloaded = failures.filter((failure) => failure.unloaded).length;
  const failed = report.failed ?? failures.length - unloaded;
  const parts = [
    unloaded && `${count(unloaded, "part")} did not load`,
    failed && `${failed} failed`,
    passed + scripts && `${passed + scripts} passed`,
    skipped && `${skipped} skipped`,
  ];
  return parts.filter(Boolean).join(", ") || (ranNoTest(report) ? "no test ran" : "passed");
}
