// What counts as a definition in each grammar.
import type { Grammar } from "./languages.ts";

export type SymbolKind = "function" | "method" | "class" | "type" | "module" | "variable";

export interface CodeDefinition {
  name: string;
  /** What it belongs to, such as `Outer.Inner`, a Go method's receiver or the type of a Rust `impl`. */
  container?: string;
  kind: SymbolKind;
  /** Its first and last line, from 1. Decorators, attributes and `export` are part of it. */
  start: number;
  end: number;
  /** How many definitions it is inside. */
  depth: number;
  /** One line, with no body. */
  signature: string;
}

type NodeTypes = Partial<Record<SymbolKind, string[]>>;

const JAVASCRIPT = {
  function: ["function_declaration", "generator_function_declaration", "method_definition"],
  class: ["class_declaration"],
  variable: ["variable_declarator", "assignment_expression", "pair"],
};

const TYPESCRIPT = {
  function: [...JAVASCRIPT.function, "function_signature", "method_signature", "abstract_method_signature"],
  class: [...JAVASCRIPT.class, "abstract_class_declaration"],
  type: ["interface_declaration", "type_alias_declaration", "enum_declaration"],
  module: ["internal_module", "module"],
  variable: [...JAVASCRIPT.variable, "public_field_definition"],
};

/** The node types of each kind. A function in a class or a type is a method. */
export const NODE_TYPES: Record<Grammar, NodeTypes> = {
  python: {
    function: ["function_definition"],
    class: ["class_definition"],
    type: ["type_alias_statement"],
    variable: ["assignment"],
  },
  javascript: { ...JAVASCRIPT, variable: [...JAVASCRIPT.variable, "field_definition"] },
  typescript: TYPESCRIPT,
  tsx: TYPESCRIPT,
  go: {
    function: ["function_declaration"],
    method: ["method_declaration", "method_elem"],
    type: ["type_spec", "type_alias"],
    variable: ["const_spec", "var_spec"],
  },
  rust: {
    function: ["function_item", "function_signature_item", "macro_definition"],
    type: ["struct_item", "enum_item", "union_item", "trait_item", "type_item"],
    module: ["mod_item", "impl_item"],
    variable: ["const_item", "static_item"],
  },
  java: {
    method: ["method_declaration", "constructor_declaration", "compact_constructor_declaration"],
    class: ["class_declaration", "record_declaration"],
    type: ["interface_declaration", "enum_declaration", "annotation_type_declaration"],
    variable: ["field_declaration", "constant_declaration", "enum_constant"],
  },
  cpp: {
    function: ["function_definition", "preproc_function_def"],
    class: ["class_specifier", "struct_specifier", "union_specifier"],
    type: ["enum_specifier", "type_definition", "alias_declaration", "concept_definition"],
    module: ["namespace_definition"],
    variable: ["declaration", "field_declaration", "preproc_def"],
  },
  "c-sharp": {
    method: ["method_declaration", "constructor_declaration"],
    class: ["class_declaration", "struct_declaration", "record_declaration"],
    type: ["interface_declaration", "enum_declaration", "delegate_declaration"],
    module: ["namespace_declaration"],
    variable: ["property_declaration"],
  },
  ruby: { function: ["method", "singleton_method"], class: ["class"], module: ["module"] },
  php: {
    function: ["function_definition", "method_declaration"],
    class: ["class_declaration", "trait_declaration"],
    type: ["interface_declaration", "enum_declaration"],
  },
  bash: { function: ["function_definition"] },
};
