; Definitions and scopes

(class_specifier name: (type_identifier) @name (base_class_clause)? @bases body: (_) @body) @definition.class
(class_specifier name: [(template_type name: (_) @name) (qualified_identifier scope: (_) @container name: (type_identifier) @name)] body: (_) @body) @definition.class
(struct_specifier name: [(template_type name: (_) @name) (qualified_identifier scope: (_) @container name: (type_identifier) @name)] body: (_) @body) @definition.struct
[(class_specifier body: (_) @body) (struct_specifier body: (_) @body) (union_specifier body: (_) @body)] @scope.class
(enum_specifier ["class" "struct"] body: (_) @body) @scope.namespace
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @context.inherit)
(namespace_definition name: (namespace_identifier) @name body: (_) @body) @definition.namespace @scope.namespace @open
(namespace_definition name: (nested_namespace_specifier . (_) @container (namespace_identifier) @name .)
  body: (_) @body) @definition.namespace @scope.namespace @open
(namespace_definition name: (nested_namespace_specifier (nested_namespace_specifier)) @name
  body: (_) @body) @definition.namespace @scope.namespace @open
(alias_declaration name: (_) @name type: (_) @type) @definition.type
(concept_definition name: (_) @name) @definition.type

(function_definition declarator: [
  (function_declarator declarator: [(operator_name) (destructor_name)] @name parameters: (_) @parameters)
  (_ (function_declarator declarator: (operator_name) @name parameters: (_) @parameters))]) @definition.function
(field_declaration_list [
  (function_definition !type declarator: (function_declarator declarator: (identifier) @name parameters: (_) @parameters)) @definition.constructor
  (declaration !type declarator: (function_declarator declarator: (identifier) @name parameters: (_) @parameters)) @definition.constructor])
(template_declaration (function_definition !type declarator: (function_declarator declarator: (identifier) @name)) @definition.constructor)
(declaration declarator: (function_declarator declarator: [(destructor_name) (operator_name)] @name)) @definition.declaration
(field_declaration type: (_) @type declarator: [
  (function_declarator declarator: [(field_identifier) (operator_name)] @name parameters: (_) @parameters @scope.block)
  (_ (function_declarator declarator: [(field_identifier) (operator_name)] @name parameters: (_) @parameters @scope.block))]) @definition.declaration
(field_declaration type: (_) @type declarator: (reference_declarator (field_identifier) @name)) @definition.field

; Members written outside their class
(function_definition type: (_) @type declarator: [
  (_ declarator: (qualified_identifier [
    ((namespace_identifier) @container . [(identifier) (operator_name)] @name)
    ((template_type name: (_) @container) . [(identifier) (operator_name)] @name)
    (qualified_identifier scope: (namespace_identifier) @container name: [(identifier) (operator_name)] @name)]) parameters: (_) @parameters)
  (_ (_ declarator: (qualified_identifier [
    ((namespace_identifier) @container . [(identifier) (operator_name)] @name)
    ((template_type name: (_) @container) . [(identifier) (operator_name)] @name)
    (qualified_identifier scope: (namespace_identifier) @container name: [(identifier) (operator_name)] @name)]) parameters: (_) @parameters))]) @definition.method
(function_definition !type declarator: (_ declarator: (qualified_identifier [
  ((namespace_identifier) @container . (identifier) @name)
  ((template_type name: (_) @container) . (identifier) @name)
  (qualified_identifier scope: (_) @container name: (identifier) @name)]) parameters: (_) @parameters)) @definition.constructor
(function_definition declarator: (_ declarator: (qualified_identifier [
  ((namespace_identifier) @container . (destructor_name) @name)
  ((template_type name: (_) @container) . (destructor_name) @name)
  (qualified_identifier scope: (_) @container name: (destructor_name) @name)]))) @definition.method

; `TEST(Suite, Name) { }`
((function_definition !type declarator: (function_declarator declarator: (identifier) @_macro
  parameters: (parameter_list (parameter_declaration !declarator type: (_) @name) .))) @definition.function
  (#match? @_macro "^[A-Z_]*TEST[A-Z_]*$"))

(declaration type: (_) @type declarator: (init_declarator declarator: (reference_declarator (identifier) @name) value: (_) @value)) @definition.variable
; In a function, `Lock lock(mutex);` is no prototype.
(compound_statement (declaration type: (_) @type declarator: (function_declarator declarator: (identifier) @name)) @definition.variable)

(lambda_expression body: (_) @body) @scope.function
[(for_range_loop) (catch_clause) (if_statement) (while_statement) (friend_declaration)] @scope.block

; Local names

(parameter_declaration type: (_) @type declarator: (reference_declarator (identifier) @parameter))
(optional_parameter_declaration type: (_) @type declarator: [(identifier) @parameter (_ (identifier) @parameter)])
(variadic_declarator (identifier) @parameter)
(for_range_loop type: (_) @type declarator: [(identifier) @local (_ (identifier) @local)] right: (_) @each)
(structured_binding_declarator (identifier) @local)
(lambda_capture_initializer left: (_) @local right: (_) @value)
(type_parameter_declaration (type_identifier) @label)
(optional_type_parameter_declaration name: (_) @label)
(destructor_name (identifier) @label)

; Imports

(using_declaration "namespace" (_) @value) @star
(using_declaration) @import.custom

; Expressions

(namespace_identifier) @use
(field_initializer . (field_identifier) @use)
; `a::b::c` nests to the right, so each name stands for the path up to it.
(qualified_identifier scope: [(namespace_identifier) @receiver (template_type name: (_) @receiver)] name: [
  (identifier) @name @member
  (type_identifier) @name @member
  (template_type name: (_) @name @member)
  (template_function name: (_) @name @member)
  (qualified_identifier scope: [(namespace_identifier) @name @member (template_type name: (_) @name @member)])])
(qualified_identifier name: (_) @inner) @same
(field_expression argument: (_) @receiver field: (template_method name: (_) @name)) @member
(template_function name: (_) @inner @callee arguments: (_) @call) @same
(template_type name: (_) @base arguments: (template_argument_list . (_) @argument)) @generic
(new_expression type: (_) @callee) @call
(declaration type: (_) @callee declarator: (init_declarator value: (argument_list) @call))
(call_expression function: [
  (template_function name: (_) @_maker arguments: (_ . (_) @type))
  (qualified_identifier name: (template_function name: (_) @_maker arguments: (_ . (_) @type)))]
  (#match? @_maker "_cast$|^make_(unique|shared)$")) @cast
; An item of an array, whose type is its items', or of a collection.
(subscript_expression argument: (_) @inner @base indices: (_) @inner @argument @generic) @same
