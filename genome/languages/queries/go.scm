; Definitions and scopes

(function_declaration
  name: (_) @name type_parameters: (_)? @type_parameters parameters: (_) @parameters
  result: (_)? @type body: (_)? @body) @definition.function @scope.function

(method_declaration
  receiver: (parameter_list (parameter_declaration type: [
    (type_identifier) @container
    (generic_type type: (_) @container)
    (pointer_type [(type_identifier) @container (generic_type type: (_) @container)])]))
  name: (_) @name parameters: (_) @parameters
  result: (_)? @type body: (_)? @body) @definition.method @scope.function

(method_elem name: (_) @name parameters: (_) @parameters result: (_)? @type) @definition.method @scope.function

(type_spec name: (_) @name type_parameters: (_)? @type_parameters type: (struct_type) @value) @definition.struct
(type_spec name: (_) @name type_parameters: (_)? @type_parameters type: (interface_type) @value) @definition.interface
((type_spec name: (_) @name type_parameters: (_)? @type_parameters type: (_) @type) @definition.type
  (#not-match? @type "^(struct|interface)\\b"))
(type_alias name: (_) @name type: (_) @type) @definition.type

(field_declaration name: (field_identifier) @name type: (_) @type) @definition.field
(field_declaration !name type: (_) @context.inherit)
(interface_type (type_elem . (_) @context.inherit .))

(const_spec . name: (identifier) @name type: (_)? @type value: (expression_list . (_) @value)?) @definition.constant
(const_spec "," @shared . (identifier) @name) @definition.constant
(var_spec . name: (identifier) @name type: (_)? @type value: (expression_list . (_) @value)?) @definition.variable
(var_spec "," @shared . name: (identifier) @name type: (_)? @type) @definition.variable

(struct_type (field_declaration_list) @body) @scope.object
(interface_type) @scope.object
(func_literal result: (_)? @type body: (_) @body) @scope.function
[(block) (type_spec) (function_type) (if_statement) (for_statement) (expression_switch_statement)
 (type_switch_statement) (expression_case) (type_case) (default_case) (communication_case)] @scope.block

; Local names

(parameter_declaration name: (identifier) @parameter type: (_) @type)
(variadic_parameter_declaration name: (identifier) @parameter type: (_) @argument) @type @generic
(type_parameter_declaration name: (identifier) @local type: (_) @bound) @header
(method_declaration receiver: (parameter_list (parameter_declaration type: [
  (generic_type (type_arguments (type_elem (type_identifier) @local)))
  (pointer_type (generic_type (type_arguments (type_elem (type_identifier) @local))))]))) @header
(short_var_declaration left: (expression_list . (identifier) @local) right: (expression_list . (_) @value)) @after
(short_var_declaration left: (expression_list "," . (identifier) @local)) @after
(range_clause left: (expression_list . (identifier) @local) ":=")
(range_clause left: (expression_list "," . (identifier) @local) ":=" right: (_) @each)
(receive_statement left: (expression_list (identifier) @local) ":=")
(type_switch_statement alias: (expression_list (identifier) @local))

; Imports

(import_spec) @import.custom

; Expressions

(identifier) @use
(type_identifier) @use @typename
(selector_expression operand: (_) @receiver field: (_) @name) @member
(qualified_type package: (_) @receiver name: (_) @name) @member
(call_expression function: (_) @callee) @call
(call_expression function: (identifier) @_builtin arguments: (argument_list . (_) @type)
  (#any-of? @_builtin "new" "make")) @cast
(composite_literal type: (_) @type) @cast
(type_assertion_expression type: (_) @type) @cast

(composite_literal
  type: [(type_identifier) @callee (qualified_type) @callee (generic_type type: (_) @callee)]
  body: (literal_value (keyed_element key: (literal_element (identifier) @keyword))))
(composite_literal
  type: [(slice_type element: (_) @callee) (map_type value: (_) @callee)]
  body: (literal_value [
    (literal_element (literal_value (keyed_element key: (literal_element (identifier) @keyword))))
    (keyed_element value: (literal_element (literal_value (keyed_element key: (literal_element (identifier) @keyword)))))]))
(literal_element (literal_value (keyed_element key: (literal_element (identifier) @label))))
(composite_literal type: (struct_type) body: (literal_value (keyed_element key: (literal_element (identifier) @label))))

(slice_type element: (_) @argument) @generic
(array_type element: (_) @argument) @generic
(map_type value: (_) @argument) @generic
(index_expression operand: (_) @base index: (_) @argument) @generic
(generic_type type: (_) @inner) @same
(pointer_type (_) @inner) @same
(parenthesized_expression (_) @inner) @same
(slice_expression operand: (_) @inner) @same
(unary_expression operator: ["&" "*"] operand: (_) @inner) @same
; Of several results, the first is followed.
(parameter_list . (parameter_declaration type: (_) @inner)) @same
(comment) @comment
