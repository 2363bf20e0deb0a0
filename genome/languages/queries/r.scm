; Definitions and scopes

(function_definition body: (_) @body) @scope.function
(argument value: (braced_expression) @scope.block)

(binary_operator lhs: [(identifier) (string)] @name operator: ["<-" "="] rhs: (_) @value) @definition.variable
(binary_operator lhs: (_) @value operator: "->" rhs: (identifier) @name) @definition.variable

((binary_operator
  lhs: (identifier) @name
  operator: ["<-" "="]
  rhs: (call function: (_) @_maker arguments: (_) @body)) @definition.class @scope.class
  (#match? @_maker "^(\\w+::)?(R6Class|setRefClass|setClass)$"))
((call
  function: (_) @_maker
  arguments: (arguments (argument
    name: (_) @_part
    value: (call arguments: (arguments (argument name: (identifier) @name value: (_) @value) @definition.variable)))))
  (#match? @_maker "^(\\w+::)?(R6Class|setRefClass)$")
  (#any-of? @_part "public" "private" "active" "fields" "methods"))
((call function: (_) @_maker arguments: (arguments (argument name: (_) @_part value: (_) @context.inherit)))
  (#match? @_maker "^(R6::)?R6Class$")
  (#eq? @_part "inherit"))
(program
  (call function: (_) @_maker arguments: (arguments . (argument value: (string content: (_) @name)))) @definition.function
  (#eq? @_maker "setGeneric"))
(program
  (call function: (_) @_maker arguments: (arguments . (argument value: (string content: (_) @name)))) @definition.class
  (#eq? @_maker "setClass"))

; Local names

(parameter name: (identifier) @parameter)
(for_statement variable: (_) @local)
(argument name: (identifier) @label)

; Imports

((call function: (identifier) @_attach arguments: (arguments . (argument value: [(identifier) (string)] @module @label))) @star
  (#any-of? @_attach "library" "require"))
((call function: (identifier) @_source arguments: (arguments . (argument value: (string) @module))) @star
  (#any-of? @_source "source" "sys.source"))
(namespace_operator lhs: (_) @module @load @label)

; Expressions

(identifier) @use
(binary_operator operator: "special" @use)
(namespace_operator lhs: (_) @receiver rhs: (_) @name) @member
((extract_operator lhs: (_) @receiver rhs: (identifier) @name) @member (#not-eq? @name "new"))
(call function: (_) @callee) @call
((call function: (extract_operator lhs: (_) @callee rhs: (_) @label)) @call (#eq? @label "new"))
(parenthesized_expression body: (_) @inner) @same
((call function: (identifier) @_quiet arguments: (arguments . (argument value: (_) @inner))) @same
  (#eq? @_quiet "invisible"))
(call function: (return) arguments: (arguments (argument value: (_) @return)))
(function_definition body: (braced_expression (_) @return .))
(function_definition body: (braced_expression (_) @return . (comment) .))
(comment) @comment
