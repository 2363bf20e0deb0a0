; What JavaScript and TypeScript share.

; Definitions and scopes

(variable_declarator name: (object_pattern [
  (shorthand_property_identifier_pattern) @name
  (pair_pattern value: (identifier) @name)]) @shared) @definition.variable
(variable_declarator name: (array_pattern (identifier) @name) @shared) @definition.variable
(variable_declaration (variable_declarator name: (_) @hoist))
(for_in_statement kind: "var" left: (_) @hoist)

(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)] @value) @definition.method

(export_statement
  "default" @name
  value: [(function_expression) (arrow_function) (class) (object)] @value) @definition.variable @exported

(program (expression_statement (assignment_expression
  left: (member_expression object: (_) @_exports property: (property_identifier) @name)
  right: [(function_expression) (arrow_function) (class)] @value) @definition.variable @exported)
  (#any-of? @_exports "exports" "module.exports"))

(assignment_expression
  left: (member_expression object: (this) @receiver property: (property_identifier) @name)
  right: (_) @value) @field

(class body: (_) @body) @scope.class
(object) @scope.object @literal
(assignment_expression
  left: (member_expression) @_exports
  right: (object) @scope.object @exported
  (#eq? @_exports "module.exports"))
[(statement_block) (for_statement) (for_in_statement) (catch_clause) (switch_body)] @scope.block

; Local names

(class name: (_) @local) @header
(function_expression name: (identifier) @local) @header
(arrow_function parameter: (identifier) @parameter)
(catch_clause parameter: (identifier) @local)
(for_in_statement kind: _ left: (identifier) @local right: (_) @each)
(array_pattern (identifier) @local)
(rest_pattern (identifier) @local)
(assignment_pattern left: (identifier) @local)
(pair_pattern value: (identifier) @local)
(shorthand_property_identifier_pattern) @local

(object_pattern) @pattern

; Imports and exports

(import_statement
  (import_clause (named_imports (import_specifier name: (_) @name alias: (_)? @alias)))
  source: (string (string_fragment) @module)) @import
(import_statement (import_clause (identifier) @alias @default) source: (string (string_fragment) @module)) @import
(import_statement (import_clause (namespace_import (identifier) @alias)) source: (string (string_fragment) @module)) @import
(import_statement . source: (string (string_fragment) @module)) @import

(variable_declarator
  name: [
    (identifier) @alias
    (object_pattern [
      (shorthand_property_identifier_pattern) @name
      (pair_pattern key: (property_identifier) @name value: (identifier) @alias)])]
  value: (call_expression function: (identifier) @_require arguments: (arguments (string (string_fragment) @module)))
  (#eq? @_require "require")) @import

(call_expression function: (import) arguments: (arguments . (string (string_fragment) @module))) @load
(call_expression
  function: (identifier) @_require
  arguments: (arguments . (string (string_fragment) @module))
  (#eq? @_require "require")) @load

(export_statement declaration: (_) @exported)
(export_statement "default" declaration: (_ name: (_) @value)) @export
(export_statement value: (_) @value) @export
(export_statement (export_clause (export_specifier name: (_) @name alias: (_)? @alias)) !source) @export
(export_statement
  (export_clause (export_specifier name: (_) @name alias: (_)? @alias))
  source: (string (string_fragment) @module)) @export
(export_statement (namespace_export (identifier) @alias) source: (string (string_fragment) @module)) @export
(export_statement "*" source: (string (string_fragment) @module)) @star

(assignment_expression
  left: (member_expression) @_exports
  right: [(identifier) (call_expression)] @value
  (#eq? @_exports "module.exports")) @export
(assignment_expression
  left: (member_expression) @_exports
  right: (object [
    (shorthand_property_identifier) @name
    (pair key: (property_identifier) @alias value: (identifier) @name)])
  (#eq? @_exports "module.exports")) @export
(assignment_expression
  left: (member_expression object: (_) @_exports property: (property_identifier) @alias)
  right: (identifier) @name
  (#any-of? @_exports "exports" "module.exports")) @export

[(import_statement) (export_clause) (namespace_export)] @context.import

; Expressions

[(identifier) (shorthand_property_identifier)] @use
(call_expression function: (super) @use)
(member_expression object: (_) @receiver property: (_) @name) @member
(call_expression function: (_) @callee) @call
(call_expression function: (_) @callee arguments: (arguments [(arrow_function) (function_expression)] @callback))
(new_expression constructor: (_) @callee) @call
(subscript_expression object: (_) @base index: (_) @argument) @generic
(await_expression (_) @inner) @same
(parenthesized_expression (_) @inner) @same
(ternary_expression consequence: (_) @inner) @same
(ternary_expression alternative: (_) @inner) @same
(binary_expression left: (_) @inner operator: ["||" "??"]) @same
(binary_expression operator: ["||" "??"] right: (_) @inner) @same
(return_statement (_) @return)
(binary_expression left: (identifier) @tested operator: "instanceof" right: (_) @type)
(assignment_expression left: (identifier) @assigned right: (_) @value)

; Strings that may be keys

(subscript_expression object: (_) @receiver index: (string) @index)
(binary_expression left: (string) @index operator: "in" right: (_) @receiver)
(arguments (string) @passed)
(array (string) @passed)
(variable_declarator value: (string) @passed)

(decorator [(identifier) @context.decorator (member_expression) @context.decorator])
(comment) @comment
