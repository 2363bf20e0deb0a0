; Definitions and scopes

(function_declaration body: (_)? @body) @scope.function
(function_definition body: (_)? @body) @scope.function
(for_statement) @scope.block
(block [(variable_declaration) (function_declaration "local")]) @scope.block
(assignment_statement (expression_list (table_constructor) @scope.object))
(table_constructor (field value: (table_constructor) @scope.object))

(function_declaration name: (identifier) @name parameters: (_) @parameters) @definition.function
(function_declaration "local" name: (identifier) @name parameters: (_) @parameters) @definition.function @hidden
(function_declaration
  name: [(dot_index_expression table: (_) @container field: (_) @name)
         (method_index_expression table: (_) @container method: (_) @name)]
  parameters: (_) @parameters) @definition.function

(chunk (assignment_statement
  (variable_list . [(identifier) @name (dot_index_expression table: (_) @container field: (_) @name)])
  (expression_list . (_) @value)) @definition.variable)
(variable_declaration (variable_list (identifier) @name)) @definition.variable @hidden
(variable_declaration (assignment_statement (variable_list (identifier) @name) @shared)) @definition.variable @hidden
(variable_declaration
  (assignment_statement (variable_list . (identifier) @name) (expression_list . (_) @value))) @definition.variable @hidden

; By custom, a capitalised table that starts empty or derives from another is a class.
(chunk (variable_declaration
  (assignment_statement (variable_list . (identifier) @name) (expression_list . (_) @_made))
  (#match? @name "^[A-Z]\\w*[a-z]")
  (#match? @_made "^(\\{\\s*\\}$|setmetatable\\(\\{\\s*\\}|[\\w.]+:(extend|subclass)\\()")) @definition.class @scope.class @hidden)
(chunk (variable_declaration (assignment_statement (expression_list . (function_call
  name: (method_index_expression table: (_) @context.inherit method: (_) @_extend)
  (#any-of? @_extend "extend" "subclass"))))))
(chunk (variable_declaration (assignment_statement (expression_list . (function_call
  name: (identifier) @_set
  arguments: (arguments . (table_constructor) . [
    (identifier) @context.inherit
    (table_constructor (field name: (_) @_index value: (identifier) @context.inherit))])
  (#eq? @_set "setmetatable")
  (#eq? @_index "__index"))))))

(assignment_statement (expression_list (table_constructor
  (field name: (identifier) @name value: (function_definition) @value) @definition.function)))
(chunk (return_statement (expression_list (table_constructor
  (field name: (identifier) @name value: (function_definition) @value) @definition.function))))

; Local names

(parameters (identifier) @parameter)
(for_numeric_clause name: (_) @local)
(for_generic_clause (variable_list (identifier) @local))
((field name: (identifier) @label) @_field (#not-match? @_field "^\\["))
(attribute (identifier) @label)
(goto_statement (identifier) @label)
(label_statement (identifier) @label)

; Imports and exports

(function_call
  name: (identifier) @_require
  arguments: (arguments . (string content: (_) @module))
  (#eq? @_require "require")) @load
(variable_declaration (assignment_statement
  (variable_list . (identifier) @alias)
  (expression_list . [
    (function_call name: (identifier) @_require arguments: (arguments . (string content: (_) @module)))
    (dot_index_expression
      table: (function_call name: (identifier) @_require arguments: (arguments . (string content: (_) @module)))
      field: (_) @name)])
  (#eq? @_require "require"))) @import
(chunk (return_statement (expression_list . (_) @value) @export))
(chunk (return_statement (expression_list (table_constructor
  (field name: (identifier) @alias value: (identifier) @name) @export))))

; Expressions

(identifier) @use
(dot_index_expression table: (_) @receiver field: (_) @name) @member
(method_index_expression table: (_) @receiver method: (_) @name) @member
(function_call name: (_) @callee) @call
(parenthesized_expression (_) @inner) @same
(binary_expression left: (_) @inner "or" right: (_) @inner) @same
((function_call name: (identifier) @_set arguments: (arguments . (identifier) @inner)) @same
  (#eq? @_set "setmetatable"))
((function_call
  name: (identifier) @_set
  arguments: (arguments . (_) . [
    (identifier) @inner
    (table_constructor (field name: (_) @_index value: (identifier) @inner))])) @same
  (#eq? @_set "setmetatable")
  (#eq? @_index "__index"))
(block (return_statement (expression_list . (_) @return)))
(comment) @comment
