; Definitions and scopes

(package_header (identifier) @package)

(class_declaration
  (modifiers)? @modifiers "class" (type_identifier) @name (type_parameters)? @type_parameters
  (primary_constructor)? @parameters (class_body)? @body) @definition.class @scope.class
(class_declaration
  (modifiers)? @modifiers "interface" (type_identifier) @name (type_parameters)? @type_parameters
  (class_body)? @body) @definition.interface @scope.class
(class_declaration
  (modifiers)? @modifiers "enum" (type_identifier) @name (enum_class_body)? @body) @definition.enum @scope.class
(object_declaration (modifiers)? @modifiers (type_identifier) @name (class_body)? @body) @definition.class @scope.class
(class_declaration (type_identifier) @type (enum_class_body (enum_entry (simple_identifier) @name) @definition.constant))
(type_alias (type_identifier) @name "=" (_) @type) @definition.type @scope.block

; A companion opens no scope: its members are reached as those of its class are.
(companion_object (type_identifier) @label)

(function_declaration
  (modifiers)? @modifiers (type_parameters)? @type_parameters
  (simple_identifier) @name (function_value_parameters) @parameters
  [(user_type) (nullable_type) (function_type)]? @type
  (function_body)? @body) @definition.function @scope.function
; An extension is imported like any function, and called like a method.
(function_declaration
  (modifiers)? @modifiers (type_parameters)? @type_parameters (receiver_type)
  (simple_identifier) @name (function_value_parameters) @parameters
  (function_body)? @body) @definition.method
(secondary_constructor "constructor" @name (function_value_parameters) @parameters) @definition.constructor @scope.function

(property_declaration
  (modifiers)? @modifiers !receiver
  (variable_declaration (simple_identifier) @name (_)? @type)
  ("=" . (_) @value)?) @definition.variable
(property_declaration
  (modifiers)? @modifiers
  (receiver_type)
  (variable_declaration (simple_identifier) @name (_)? @type)) @definition.property @scope.function
; An accessor on a line of its own is a sibling.
((property_declaration (modifiers)? @modifiers (variable_declaration (simple_identifier) @name (_)? @type) ("=" . (_) @value)?)
 @definition.variable . [(getter) (setter)]+ @extent)
(class_parameter
  (binding_pattern_kind) (simple_identifier) @name . (_) @type) @definition.field

(object_literal) @scope.class
(enum_entry (class_body) @scope.class)
[(lambda_literal) (anonymous_function) (anonymous_initializer) (getter) (setter) (for_statement)
 (control_structure_body) (catch_block) (when_expression) (try_expression)] @scope.block

; Local names

(parameter (simple_identifier) @parameter . (_) @type)
(class_parameter (simple_identifier) @parameter . ":" . (_) @type)
(parameter_with_optional_type (simple_identifier) @parameter)
(lambda_parameters (variable_declaration (simple_identifier) @parameter (_)? @type))
(multi_variable_declaration (variable_declaration (simple_identifier) @local (_)? @type))
(for_statement (variable_declaration (simple_identifier) @local (_)? @type) . (_) @each)
(when_subject (variable_declaration (simple_identifier) @local (_)? @type) . (_) @value)
(catch_block (simple_identifier) @local . (_) @type)
(type_parameter (type_identifier) @local (user_type)? @bound) @header
(constructor_delegation_call (value_arguments (value_argument (simple_identifier) @label . "=")))
(enum_entry (value_arguments (value_argument (simple_identifier) @label . "=")))

; Imports

(import_header) @import.custom @context.import
(package_header) @context.import

; Expressions

[(simple_identifier) (interpolated_identifier)] @use
(type_identifier) @use @typename
(navigation_expression . (_) @receiver (navigation_suffix (simple_identifier) @name)) @member
(directly_assignable_expression (_) @receiver . (navigation_suffix (simple_identifier) @name) @member)
(callable_reference (type_identifier) @receiver (simple_identifier) @name) @member
(infix_expression . (_) @receiver . (simple_identifier) @name @callee . (_)) @member @call
(user_type (type_identifier) @receiver . (type_identifier) @name @member)
(user_type (type_identifier) . (type_identifier) @inner .) @same
(user_type (type_identifier) @base . (type_arguments . (type_projection (_) @argument .)) .) @generic
(call_expression . (_) @callee) @call
(call_expression . (_) @callee (call_suffix (value_arguments (value_argument (simple_identifier) @keyword . "="))))
(constructor_invocation (user_type (type_identifier) @callee) (value_arguments (value_argument (simple_identifier) @keyword . "=")))
(indexing_expression . (_) @base (indexing_suffix) @argument) @generic
(as_expression (_) @type .) @cast
(this_expression (type_identifier) @type) @cast
(nullable_type (user_type) @inner) @same
(parenthesized_expression (_) @inner) @same
(postfix_expression . (_) @inner) @same
(elvis_expression (_) @inner) @same
(function_body "=" (_) @inner) @same

(class_declaration (delegation_specifier
  [(user_type) @context.inherit (constructor_invocation (user_type) @context.inherit) (explicit_delegation (user_type) @context.inherit)]))
(object_declaration (delegation_specifier
  [(user_type) @context.inherit (constructor_invocation (user_type) @context.inherit) (explicit_delegation (user_type) @context.inherit)]))
(type_arguments) @context.type
(annotation [(user_type) @context.decorator (constructor_invocation (user_type) @context.decorator)])
[(line_comment) (multiline_comment)] @comment
