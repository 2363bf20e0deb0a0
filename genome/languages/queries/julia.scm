; Definitions and scopes

(module_definition name: (identifier) @name (block)? @body) @definition.module @scope.namespace
; The files that a module includes, and those that use it, reach its names through its file.
(source_file (module_definition name: (identifier) @value) @star)

(struct_definition (type_head [
  (identifier) @name
  (parametrized_type_expression . (identifier) @name (curly_expression) @type_parameters)
  (binary_expression . [(identifier) @name (parametrized_type_expression . (identifier) @name (curly_expression) @type_parameters)])])
  (block)? @body) @definition.struct @scope.class
(abstract_definition (type_head [
  (identifier) @name
  (parametrized_type_expression . (identifier) @name (curly_expression) @type_parameters)
  (binary_expression . [(identifier) @name (parametrized_type_expression . (identifier) @name (curly_expression) @type_parameters)])])) @definition.interface @scope.class
(primitive_definition (type_head [(identifier) @name (binary_expression . (identifier) @name)])) @definition.struct
(type_head (binary_expression (operator) . (_) @context.inherit))

(macrocall_expression (macro_identifier (identifier) @_macro (#eq? @_macro "enum"))
  (macro_argument_list . [(identifier) @name (typed_expression . (identifier) @name)])) @definition.enum
(macrocall_expression (macro_identifier (identifier) @_macro (#eq? @_macro "enum"))
  (macro_argument_list . (_) [
    (identifier) @name @definition.constant
    (assignment . (identifier) @name) @definition.constant
    (compound_statement (block [(identifier) @name (assignment . (identifier) @name)] @definition.constant))]))

(source_file (assignment . (identifier) @name . (operator) . (_) @value) @definition.variable)
(block (assignment . (identifier) @name . (operator) . (_) @value) @definition.variable)
(block (assignment . (typed_expression . (identifier) @name . (_) @type)) @definition.variable)
(const_statement (assignment . [
  (identifier) @name
  (parametrized_type_expression . (identifier) @name)
  (typed_expression . (identifier) @name)] . (operator) . (_) @value) @definition.constant)
(struct_definition (block [
  (identifier) @name
  (typed_expression . (identifier) @name . (_) @type)
  (const_statement (typed_expression . (identifier) @name . (_) @type))] @definition.field))

; Methods that follow one another are one symbol.
(function_definition (signature . (identifier) @name .)) @definition.function @overload
(function_definition
  (signature [
    (call_expression . [(identifier) @name (operator) @name (parametrized_type_expression . (identifier) @name) (field_expression . (_) @container . [(identifier) @name (quote_expression [(operator) @name (_ (operator) @name)])])] . (argument_list) @parameters)
    (typed_expression . (call_expression . [(identifier) @name (operator) @name (parametrized_type_expression . (identifier) @name) (field_expression . (_) @container . [(identifier) @name (quote_expression [(operator) @name (_ (operator) @name)])])] . (argument_list) @parameters) . (_) @type)
    (where_expression . (call_expression . [(identifier) @name (operator) @name (parametrized_type_expression . (identifier) @name) (field_expression . (_) @container . [(identifier) @name (quote_expression [(operator) @name (_ (operator) @name)])])] . (argument_list) @parameters))
    (where_expression . (_ . (call_expression . [(identifier) @name (operator) @name (parametrized_type_expression . (identifier) @name) (field_expression . (_) @container . [(identifier) @name (quote_expression [(operator) @name (_ (operator) @name)])])] . (argument_list) @parameters)))])
  (block)? @body) @definition.function @scope.function @overload
(assignment . [
    (call_expression . [(identifier) @name (operator) @name (parametrized_type_expression . (identifier) @name) (field_expression . (_) @container . [(identifier) @name (quote_expression [(operator) @name (_ (operator) @name)])])] . (argument_list) @parameters)
    (typed_expression . (call_expression . [(identifier) @name (operator) @name (parametrized_type_expression . (identifier) @name) (field_expression . (_) @container . [(identifier) @name (quote_expression [(operator) @name (_ (operator) @name)])])] . (argument_list) @parameters) . (_) @type)
    (where_expression . (call_expression . [(identifier) @name (operator) @name (parametrized_type_expression . (identifier) @name) (field_expression . (_) @container . [(identifier) @name (quote_expression [(operator) @name (_ (operator) @name)])])] . (argument_list) @parameters))
    (where_expression . (_ . (call_expression . [(identifier) @name (operator) @name (parametrized_type_expression . (identifier) @name) (field_expression . (_) @container . [(identifier) @name (quote_expression [(operator) @name (_ (operator) @name)])])] . (argument_list) @parameters)))]
  . (operator) . (_) @body) @definition.function @scope.function @overload
(macro_definition (signature (call_expression . (identifier) @name (argument_list) @parameters)) (block)? @body) @definition.macro @scope.function @overload

; Methods without a name of their own, such as `(f::Functor)(x)`.
(function_definition (signature [(argument_list) (call_expression . (parenthesized_expression)) (_ . (call_expression . (parenthesized_expression)))])) @scope.function
(assignment . [(call_expression . (parenthesized_expression)) (where_expression . (call_expression . (parenthesized_expression)))]) @scope.function
[(arrow_function_expression) (do_clause)] @scope.function
[(for_statement) (while_statement) (let_statement) (try_statement) (comprehension_expression) (generator) (quote_statement)] @scope.block
(macrocall_expression (macro_identifier (identifier) @_macro (#match? @_macro "^(safe)?test(set|item)$"))) @scope.block

; Local names

; The profile takes headers apart: they nest too freely for a query that compiles quickly.
[(signature) (type_head)] @import.custom
(assignment . [(call_expression) (where_expression) (typed_expression)] @import.custom)
(arrow_function_expression . [(identifier) @local (argument_list (identifier) @local)])
(do_clause [(identifier) @local (tuple_expression (identifier) @local)])
(argument_list [
  (typed_expression . (identifier) @local . (_) @type)
  (assignment . (typed_expression . (identifier) @local . (_) @type))])
(signature (call_expression . (parenthesized_expression (typed_expression . (identifier) @local . (_) @type))))
(for_binding . (identifier) @local . (operator) . (_) @each)
(for_binding . (tuple_expression (identifier) @local))
(assignment . [(open_tuple (identifier) @local) (tuple_expression (identifier) @local)])
(let_statement (assignment . (identifier) @local . (operator) . (_) @value))
(local_statement [(identifier) @local (assignment . (identifier) @local)])
(catch_clause . (identifier) @local)
(global_statement [(identifier) @outer (assignment . (identifier) @outer)])

; Imports

(source_file) @import.custom
[(using_statement) (import_statement)] @import.custom @context.import
(call_expression . (identifier) @_include (#eq? @_include "include") (argument_list . (string_literal . (content) @module .) .)) @star

; Expressions

(identifier) @use
(argument_list (assignment . (identifier) @label))
(tuple_expression (assignment . (identifier) @label))
(quote_expression (identifier) @label)
(field_expression . (_) @receiver . [(identifier) @name (macro_identifier (identifier) @name)]) @member
(call_expression . (_) @callee) @call
(broadcast_call_expression . (_) @callee) @call
(macrocall_expression . (_) @callee) @call
(parametrized_type_expression . (_) @base (curly_expression (_) @argument)) @generic
(index_expression . (_) @base (_) @argument) @generic
(parenthesized_expression . (_) @inner .) @same
(return_statement (_) @return)
(function_definition (block [(call_expression) (identifier)] @return .))
(typed_expression (_) @context.type .)
(unary_typed_expression (_) @context.type)

[(line_comment) (block_comment)] @comment
(source_file (string_literal) @comment)
(module_definition (block (string_literal) @comment))
