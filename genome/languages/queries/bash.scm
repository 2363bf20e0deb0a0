; Definitions and scopes

(function_definition name: (_) @name body: (_) @body) @definition.function @scope.function

; In a function, a plain assignment is to a global, and so is a use.
(program (variable_assignment name: (variable_name) @name value: (_)? @value) @definition.variable)
(program (_ (variable_assignment name: (variable_name) @name value: (_)? @value) @definition.variable) @_around
  (#match? @_around "^(if\\s|\\[|test\\s)"))
(declaration_command
  ["local" "declare" "typeset"]
  [(variable_name) @name (variable_assignment name: (variable_name) @name)]) @definition.variable
(program (declaration_command "export" (variable_assignment name: (variable_name) @name value: (_)? @value)) @definition.variable)
(program (declaration_command "readonly" (variable_assignment name: (variable_name) @name value: (_)? @value)) @definition.constant)

; Imports

((command name: (command_name) @_source . argument: (_) @module) @star (#any-of? @_source "source" "."))

; Expressions

(variable_name) @use
(command name: (command_name (word) @use @callee)) @call
((command name: (command_name) @_runner . argument: (word) @use) (#any-of? @_runner "trap" "time" "run"))
(comment) @comment
