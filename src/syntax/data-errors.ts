// JSON, YAML and TOML, each by a full parser.
import { basename } from "node:path";
import { isJson } from "../base/text.ts";
import { lineAt } from "../workspace/lines.ts";
import type { Finding } from "./findings.ts";
import type { DataFormat } from "./formats.ts";

/** Many programs take comments in a .json file, so they are errors only in files that are known not to. */
const STRICT_JSON = /^(package|composer|.*-lock)\.json$|\.ipynb$/;
const LOOSE_JSON =
  /\.jsonc$|\/\.(vscode|devcontainer|zed|kerf)\/|\/(\.[^/]*rc|[tj]sconfig[^/]*|[^/]*\.tsconfig|\.?devcontainer|appsettings[^/]*|(launch)?[sS]ettings|keybindings|deno|turbo|nx|biome|typedoc|tslint|api-extractor|pyrightconfig|language-configuration)\.json$/;
/** The other errors are about meaning, such as an unknown tag, and programs differ on those. */
const YAML_SYNTAX = new Set([
  "BAD_INDENT",
  "BAD_DQ_ESCAPE",
  "BAD_SCALAR_START",
  "BLOCK_AS_IMPLICIT_KEY",
  "BLOCK_IN_FLOW",
  "MISSING_CHAR",
  "MULTILINE_IMPLICIT_KEY",
  "TAB_AS_INDENT",
  "UNEXPECTED_TOKEN",
]);

async function jsonErrors(text: string, path: string): Promise<Finding[]> {
  const lines = text.split("\n").filter((line) => line.trim());
  const isOneValueALine = lines.every((line) => /^[{[]/.test(line) && isJson(line));
  if (isJson(text) || isOneValueALine) return [];
  const { printParseErrorCode, stripComments, visit } = await import("jsonc-parser");
  const strict = STRICT_JSON.test(basename(path));
  const loose = !strict && (LOOSE_JSON.test(path) || stripComments(text) !== text);
  const errors: Finding[] = [];
  const onError = (code: number, offset: number): void => {
    const words = printParseErrorCode(code).replace(/(?<=.)[A-Z]/g, " $&");
    errors.push({ line: lineAt(text, offset), message: words.toLowerCase() });
  };
  const options = { disallowComments: strict, allowTrailingComma: loose, allowEmptyContent: true };
  visit(text, { onError: (code, offset) => errors.length === 0 && onError(code, offset) }, options);
  return errors;
}

async function yamlErrors(text: string): Promise<Finding[]> {
  const { parseAllDocuments } = await import("yaml");
  const documents = parseAllDocuments(text, { prettyErrors: false, uniqueKeys: false, strict: false });
  const errors = documents.flatMap((document) => document.errors).filter(({ code }) => YAML_SYNTAX.has(code));
  return errors.slice(0, 1).map(({ pos, message }) => ({ line: lineAt(text, pos[0]), message }));
}

async function tomlErrors(text: string): Promise<Finding[]> {
  const { parse, TomlError } = await import("smol-toml");
  try {
    parse(text, { integersAsBigInt: "asNeeded" });
    return [];
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    return [{ line: error.line, message: error.message.replace(/^Invalid TOML document: |\n.*/gs, "") }];
  }
}

export const DATA_PARSERS: Record<DataFormat, (text: string, path: string) => Promise<Finding[]>> = {
  json: jsonErrors,
  yaml: yamlErrors,
  toml: tomlErrors,
};
