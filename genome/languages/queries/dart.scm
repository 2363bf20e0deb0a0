; Definitions and scopes

(class_definition
  name: (_) @name type_parameters: (_)? @type_parameters superclass: (_)? @bases
  body: (_) @body) @definition.class @scope.class
(mixin_declaration (identifier) @name (class_body) @body) @definition.trait @scope.class
(enum_declaration name: (_) @name body: (_) @body) @definition.enum @scope.class
(enum_declaration name: (_) @type body: (enum_body (enum_constant name: (_) @name) @definition.constant))
(extension_type_declaration name: (_) @name body: (_) @body) @definition.class @scope.class
(representation_declaration type: (_) @type name: (_) @name) @definition.field
(extension_declaration name: (_)? @label "on" . (type_identifier) @name body: (_) @body) @definition.extension @scope.class
(type_alias . (type_identifier) @name "=" . (_) @type) @definition.type @scope.block
(type_alias (type_identifier) @name . (formal_parameter_list)) @definition.type @scope.block

; The grammar puts a body beside its signature.
((function_signature (type_identifier)? @type name: (_) @name (formal_parameter_list) @parameters) @definition.function @scope.function
 . (function_body) @body @extent)
([(getter_signature (type_identifier)? @type name: (_) @name) (setter_signature name: (_) @name)] @definition.property @scope.function
 . (function_body) @body @extent)
((method_signature [
   (function_signature (type_identifier)? @type name: (_) @name (formal_parameter_list) @parameters)
   (operator_signature (type_identifier)? @type "operator" . _ @name (formal_parameter_list) @parameters)
   (getter_signature (type_identifier)? @type name: (_) @name) @accessor
   (setter_signature name: (_) @name) @accessor]) @definition.method @scope.function
 . (function_body) @body @extent)
((method_signature [
   (constructor_signature (identifier)? @type (identifier) @name . (formal_parameter_list) @parameters)
   (factory_constructor_signature (identifier)? @type (identifier) @name . (formal_parameter_list) @parameters)]) @definition.constructor @scope.function
 . (function_body) @body @extent)
(declaration [
  (function_signature (type_identifier)? @type name: (_) @name (formal_parameter_list) @parameters)
  (operator_signature (type_identifier)? @type "operator" . _ @name (formal_parameter_list) @parameters)
  (getter_signature (type_identifier)? @type name: (_) @name) @accessor
  (setter_signature name: (_) @name) @accessor]) @definition.method @scope.function
(declaration [
  (constructor_signature (identifier)? @type (identifier) @name . (formal_parameter_list) @parameters)
  (constant_constructor_signature (identifier)? @type (identifier) @name . (formal_parameter_list) @parameters)
  (redirecting_factory_constructor_signature (identifier)? @type (identifier) @name . (formal_parameter_list) @parameters)]) @definition.constructor @scope.function

(declaration (type_identifier)? @type (_ [
  (initialized_identifier . (identifier) @name)
  (static_final_declaration . (identifier) @name)] @definition.field @value))
(program (_ [
  (initialized_identifier . (identifier) @name)
  (static_final_declaration . (identifier) @name)] @definition.variable @value))
(program
  ["late" (final_builtin) (const_builtin) (inferred_type) (type_identifier) (type_arguments) (nullable_type)]+ @extent
  . (_ . [(initialized_identifier . (identifier) @name) (static_final_declaration . (identifier) @name)] @definition.variable @value))

[(block) (function_expression) (lambda_expression) (for_statement) (for_element)
 (switch_statement_case) (switch_expression_case) (try_statement)] @scope.block

; Local names

(formal_parameter (type_identifier)? @type (identifier) @parameter)
(initialized_variable_definition (type_identifier)? @type name: (_) @local) @value
(initialized_variable_definition (initialized_identifier . (identifier) @local) @value)
(for_loop_parts (type_identifier)? @type name: (_) @local (_) @each .)
(catch_parameters (identifier) @local)
(variable_pattern (type_identifier)? @type (identifier) @local)
(pattern_variable_declaration (_ (constant_pattern (identifier) @local)))
(local_function_declaration (lambda_expression (function_signature name: (_) @local)))
(type_parameter . (type_identifier) @local (type_bound (type_identifier) @bound)?) @header
(label (identifier) @label)
(typed_identifier (identifier) @label)

; Imports

[(import_specification) (library_export) (part_directive) (part_of_directive)] @import.custom @context.import
(library_name) @context.import

; Expressions

[(identifier) (identifier_dollar_escaped)] @use
(type_identifier) @use @typename
; A chain is a flat list, in which each link stands for all up to it.
((_) @receiver . (selector [(unconditional_assignable_selector (identifier) @name) (conditional_assignable_selector (identifier) @name)]) @member)
((_) @receiver . [(unconditional_assignable_selector (identifier) @name) (conditional_assignable_selector (identifier) @name)] @member)
((_) @callee . (selector (argument_part)) @call)
((_) @inner . (selector "!") @same)
((_) @base . (selector (unconditional_assignable_selector (index_selector) @argument)) @generic)
((_) @receiver . (cascade_section (cascade_selector (identifier) @name @member)))
((_) @inner . (cascade_section) @same)
(cascade_section (cascade_selector) @callee . (argument_part) @call)
((type_identifier) @receiver . "." . (type_identifier) @name @member)
(constructor_param (this) @receiver (identifier) @name) @member
(super_formal_parameter (super) @receiver (identifier) @name) @member
(new_expression (type_identifier) @callee . (arguments)) @call
(const_object_expression (type_identifier) @callee . (arguments)) @call
(new_expression (type_identifier) @receiver . (identifier) @name @callee) @member @call
(const_object_expression (type_identifier) @receiver . (identifier) @name @callee) @member @call
(redirection (this) @receiver . (identifier) @name @callee) @member @call
(initializer_list_entry (super) @receiver . (identifier) @name @member)

((type_identifier) @generic . (type_arguments . (type_identifier) @argument)
 (#any-of? @generic "List" "Set" "Iterable" "Stream" "Queue"))
((type_identifier) @same . (type_arguments . (type_identifier) @inner)
 (#any-of? @same "Future" "FutureOr"))
(type_cast_expression (type_cast (type_identifier) @type)) @cast
(initialized_variable_definition "=" (_) @inner .) @same
(initialized_identifier "=" (_) @inner .) @same
(static_final_declaration "=" (_) @inner .) @same
(await_expression (_) @inner .) @same
(parenthesized_expression (_) @inner .) @same

(superclass (type_identifier) @context.inherit)
(mixins (type_identifier) @context.inherit)
(interfaces (type_identifier) @context.inherit)
(mixin_declaration (type_identifier) @context.inherit)
(annotation name: (_) @context.decorator)
[(comment) (documentation_comment)] @comment
