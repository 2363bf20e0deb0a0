; Definitions and scopes

(function_declaration
  name: (_) @name
  type_parameters: (_)? @type_parameters
  parameters: (_) @parameters
  return_type: (type_annotation (_) @type)?
  body: (_) @body) @definition.function @scope.function
(generator_function_declaration
  name: (_) @name
  type_parameters: (_)? @type_parameters
  parameters: (_) @parameters
  return_type: (type_annotation (_) @type)?
  body: (_) @body) @definition.function @scope.function
(function_signature
  name: (_) @name
  return_type: (type_annotation (_) @type)?) @definition.function @scope.function @overload

(method_definition
  ["get" "set"]? @accessor
  name: [(property_identifier) (private_property_identifier)] @name) @definition.method
(method_definition
  type_parameters: (_)? @type_parameters
  parameters: (_) @parameters
  return_type: (type_annotation (_) @type)?
  body: (_) @body) @scope.function
(method_signature
  ["get" "set"]? @accessor
  name: [(property_identifier) (private_property_identifier)] @name
  return_type: (type_annotation (_) @type)?) @definition.method @scope.function @overload
(abstract_method_signature
  ["get" "set"]? @accessor
  name: (property_identifier) @name
  return_type: (type_annotation (_) @type)?) @definition.method @scope.function @overload

(function_expression
  type_parameters: (_)? @type_parameters
  parameters: (_) @parameters
  return_type: (type_annotation (_) @type)?
  body: (_) @body) @scope.function
(generator_function body: (_) @body) @scope.function
(arrow_function
  type_parameters: (_)? @type_parameters
  parameters: (_)? @parameters
  return_type: (type_annotation (_) @type)?
  body: (_) @body) @scope.function
[(function_type) (constructor_type) (call_signature) (construct_signature) (index_signature)
 (conditional_type) (type_alias_declaration)] @scope.block

(variable_declarator
  name: (identifier) @name
  type: (type_annotation (_) @type)?
  value: (_)? @value) @definition.variable
(public_field_definition
  name: [(property_identifier) (private_property_identifier)] @name
  type: (type_annotation (_) @type)?
  value: (_)? @value) @definition.field
(property_signature name: (property_identifier) @name type: (type_annotation (_) @type)?) @definition.field
(required_parameter
  [(accessibility_modifier) "readonly"]
  pattern: (identifier) @name
  type: (type_annotation (_) @type)?) @field
(optional_parameter
  [(accessibility_modifier) "readonly"]
  pattern: (identifier) @name
  type: (type_annotation (_) @type)?) @field

(class_declaration
  name: (_) @name
  type_parameters: (_)? @type_parameters
  (class_heritage)? @bases
  body: (_) @body) @definition.class @scope.class
(abstract_class_declaration
  name: (_) @name
  type_parameters: (_)? @type_parameters
  (class_heritage)? @bases
  body: (_) @body) @definition.class @scope.class
(interface_declaration
  name: (_) @name
  type_parameters: (_)? @type_parameters
  (extends_type_clause)? @bases
  body: (_) @body) @definition.interface @scope.class
(type_alias_declaration name: (_) @name type_parameters: (_)? @type_parameters value: (_) @type) @definition.type
(object_type) @scope.class @body
(enum_declaration name: (_) @name body: (_) @body) @definition.enum @scope.namespace
(enum_body name: (property_identifier) @name @definition.field)
(enum_assignment name: (property_identifier) @name) @definition.field
(internal_module name: (identifier) @name body: (_) @body) @definition.namespace @scope.namespace

(extends_clause value: (_) @context.inherit)
(implements_clause (_) @context.inherit)
(extends_type_clause type: (_) @context.inherit)

; Local names

(required_parameter pattern: (identifier) @parameter type: (type_annotation (_) @type)?)
(optional_parameter pattern: (identifier) @parameter type: (type_annotation (_) @type)?)
(type_parameter name: (_) @local constraint: (constraint (_) @bound)?) @header
(infer_type . (type_identifier) @local)
(mapped_type_clause name: (_) @local)
(index_signature name: (identifier) @local)
(required_parameter name: (identifier) @label)
(optional_parameter name: (identifier) @label)

; Imports and exports

(import_require_clause (identifier) @alias source: (string (string_fragment) @module)) @import
(export_statement "=" (identifier) @value) @export
(module
  name: (string (string_fragment) @module)
  body: (statement_block [
    (interface_declaration name: (_) @augments)
    (export_statement declaration: (interface_declaration name: (_) @augments))]))

; Expressions

(type_identifier) @use @typename
(nested_type_identifier module: (_) @receiver name: (_) @name) @member
(nested_identifier object: (_) @receiver property: (_) @name) @member
(generic_type name: (_) @base type_arguments: (type_arguments (_) @argument)) @generic
(array_type (_) @argument) @generic
(union_type (_) @inner) @same
(intersection_type (_) @inner) @same
(parenthesized_type (_) @inner) @same
(readonly_type (_) @inner) @same
(non_null_expression (_) @inner) @same
(satisfies_expression . (_) @inner) @same
(as_expression (_) . (_) @type) @cast
(type_query (_) @inner) @typeof
(index_type_query (_) @inner) @keyof
(lookup_type) @keyed
(generic_type name: (_) @base type_arguments: (type_arguments [(literal_type) (union_type)]) @keyed)
(generic_type name: (_) @base type_arguments: (type_arguments . (_) . (type_identifier) .) @keyed)

; A function written as an argument, a value or a result takes its parameters' types from there.

(call_signature) @signature
(tuple_type (_) @inner) @same
(rest_type (_) @inner) @same
(required_parameter pattern: (rest_pattern (identifier) @parameter) type: (type_annotation (_) @type))
(variable_declarator type: (type_annotation (_) @type) value: [(arrow_function) (function_expression)] @callback)
(return_statement [(arrow_function) (function_expression)] @callback)
(arrow_function body: [(arrow_function) (function_expression)] @callback)
(pair value: [(arrow_function) (function_expression)] @callback)
(object (method_definition) @callback)
(array [(arrow_function) (function_expression)] @callback)
(new_expression arguments: (arguments [(arrow_function) (function_expression)] @callback))
(assignment_expression right: [(arrow_function) (function_expression)] @callback)
(public_field_definition type: (type_annotation (_) @type) value: (arrow_function) @callback)

; Described for type checkers, and defined elsewhere

(ambient_declaration (class_declaration) @phantom)
