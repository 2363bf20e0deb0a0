; Definitions and scopes

(let_binding
  pattern: [(value_name) @name (parenthesized_operator (_) @name)]
  . [(parameter) (abstract_type)] @parameters
  type: (_)? @type
  body: (_) @body) @definition.function @scope.function
; A `let … in` opens a function's scope below, but what it yields need not be a function.
(let_binding
  pattern: [(value_name) @name (parenthesized_operator (_) @name)]
  . body: (_) @value (#not-match? @value "^let\\b")) @definition.variable
(let_binding
  pattern: [(value_name) @name (parenthesized_operator (_) @name)]
  . body: (_) @body (#match? @body "^let\\b")) @definition.variable
(let_binding
  pattern: [(value_name) @name (parenthesized_operator (_) @name)]
  . type: (_) @type
  body: (_) @value (#not-match? @value "^let\\b")) @definition.variable
(let_binding pattern: (value_name) @name . type: (_) @type body: (_) @body (#match? @body "^let\\b")) @definition.variable
(let_binding pattern: [
  (tuple_pattern (value_name) @name)
  (parenthesized_pattern (tuple_pattern (value_name) @name))] @shared) @definition.variable

(external [(value_name) @name (parenthesized_operator (_) @name)] type: (_) @type) @definition.function
(value_specification [(value_name) @name (parenthesized_operator (_) @name)] type: (_) @type) @definition.declaration

(type_binding name: (type_constructor) @name equation: (_)? @type !body) @definition.type
(type_binding name: (type_constructor) @name body: (variant_declaration) @body) @definition.enum
(type_binding name: (type_constructor) @name body: (record_declaration) @body) @definition.struct @scope.class
(type_binding body: (record_declaration (field_declaration (field_name) @name type: (_) @type) @definition.field))
; Constructors are names of the module, not of their type.
(variant_declaration (constructor_declaration . (constructor_name) @name) @definition.constructor)
(exception_definition (constructor_declaration . (constructor_name) @name)) @definition.constructor

(module_binding . (module_name) @name body: [(structure) (functor) (typed_module_expression) (parenthesized_module_expression)] @body @value) @definition.module @scope.namespace
; Another name for a module. In `module A = A`, the second is a file.
(module_binding . (module_name) @name body: [(module_path) (module_application)] @value (#not-eq? @name @value)) @definition.constant
(module_binding . (module_name) @name body: (module_path . (module_name) @module @label) @value @load (#eq? @name @value)) @definition.constant
(module_type_definition (module_type_name) @name body: (_)? @body) @definition.interface @scope.namespace
; What a signature or an argument holds is not the module's own.
(module_binding module_type: (_) @scope.function)
(module_parameter module_type: (_) @scope.function)
(module_application argument: (_) @scope.function)
(include_module module: (module_application) @scope.function)

(class_binding (class_name) @name body: (_) @body) @definition.class @scope.class
(method_definition (method_name) @name body: (_)? @body) @definition.method @scope.function
(instance_variable_definition (instance_variable_name) @name) @definition.field
(inheritance_definition class: [(class_path) @context.inherit (class_application class: (_) @context.inherit)])

[(fun_expression) (function_expression)] @scope.function
[(match_case) (for_expression)] @scope.block
; Not a block, which would merge with the function whose body it is and make its locals symbols.
[(let_expression) (let_module_expression)] @scope.function

; Local names

((value_pattern) @local (#not-eq? @local "self"))
(typed_pattern pattern: (value_pattern) @parameter type: (_) @type)
(parameter pattern: (value_pattern) @parameter type: (_) @type)
(field_pattern (field_path (field_name) @local) .)
(let_expression (value_definition (let_binding pattern: (_ [(value_name) @local (_ [(value_name) @local (_ (value_name) @local)])]))))
(module_parameter (module_name) @local)

; Imports

(compilation_unit (open_module module: (module_path) @value) @star)
(structure (open_module module: (module_path) @value) @star)
(compilation_unit (include_module module: [(module_path) (module_application)] @value) @star)

; Expressions

(value_path . (value_name) @use)
(value_path . (parenthesized_operator (_) @use))
(constructor_path . (constructor_name) @use)
(module_path . (module_name) @use)
(extended_module_path . (module_name) @use)
(class_path . (class_name) @use)
(module_type_path . (module_type_name) @use @typename)
((type_constructor_path . (type_constructor) @use @typename)
  (#not-match? @use "^(int(32|64)?|float|bool|char|string|bytes|unit|list|array|option|exn|ref)$"))
(labeled_argument . (label_name) @use .)
(field_expression . (field_path . (field_name) @use) .)
(infix_expression operator: (_) @use @callee) @call

(value_path (module_path) @receiver [(value_name) @name (parenthesized_operator (_) @name)]) @member
(constructor_path (module_path) @receiver (constructor_name) @name) @member
(module_path (module_path) @receiver (module_name) @name) @member
(extended_module_path (extended_module_path) @receiver (module_name) @name) @member
(class_path (module_path) @receiver (class_name) @name) @member
(module_type_path (extended_module_path) @receiver (module_type_name) @name @typename) @member
(type_constructor_path (extended_module_path) @receiver (type_constructor) @name @typename) @member
(field_get_expression record: (_) @receiver field: (field_path (field_name) @name)) @member
(method_invocation object: (_) @receiver method: (method_name) @name) @member

(application_expression function: (_) @callee) @call
(new_expression (class_path) @callee) @call
(module_application functor: (_) @inner) @same
(structure (include_module module: (_) @inner)) @same
(parenthesized_expression . (_) @inner) @same
(typed_expression type: (_) @type) @cast
(constructed_type . (_) @argument (type_constructor_path) @base .) @generic
(comment) @comment
