; Definitions and scopes

(package_declaration [(identifier) (scoped_identifier)] @package)

(class_declaration
  (modifiers)? @modifiers name: (_) @name type_parameters: (_)? @type_parameters
  superclass: (_)? @bases interfaces: (_)? @bases body: (_) @body) @definition.class @scope.class
(record_declaration
  (modifiers)? @modifiers name: (_) @name type_parameters: (_)? @type_parameters
  parameters: (_) @parameters interfaces: (_)? @bases body: (_) @body) @definition.class @scope.class
(interface_declaration
  (modifiers)? @modifiers name: (_) @name type_parameters: (_)? @type_parameters
  (extends_interfaces)? @bases body: (_) @body) @definition.interface @scope.class
(annotation_type_declaration
  (modifiers)? @modifiers name: (_) @name body: (_) @body) @definition.interface @scope.class
(enum_declaration
  (modifiers)? @modifiers name: (_) @name interfaces: (_)? @bases body: (_) @body) @definition.enum @scope.class
(enum_declaration name: (_) @type body: (enum_body (enum_constant name: (_) @name) @definition.constant))

(method_declaration
  (modifiers)? @modifiers type_parameters: (_)? @type_parameters type: (_) @type name: (_) @name
  parameters: (_) @parameters body: (_)? @body) @definition.method @scope.function
(annotation_type_element_declaration type: (_) @type name: (_) @name) @definition.method @scope.function
(constructor_declaration
  (modifiers)? @modifiers name: (_) @name parameters: (_) @parameters body: (_) @body) @definition.constructor @scope.function
(compact_constructor_declaration
  (modifiers)? @modifiers name: (_) @name body: (_) @body) @definition.constructor @scope.function

(field_declaration
  (modifiers)? @modifiers type: (_) @type
  declarator: (variable_declarator name: (_) @name value: (_)? @value) @definition.field)
(constant_declaration
  (modifiers)? @modifiers type: (_) @type
  declarator: (variable_declarator name: (_) @name value: (_)? @value) @definition.constant)
(record_declaration parameters: (formal_parameters
  (formal_parameter type: (_) @type name: (_) @name) @definition.field))

(object_creation_expression (class_body) @scope.class)
(enum_constant body: (_) @scope.class)
[(block) (lambda_expression) (for_statement) (enhanced_for_statement) (catch_clause)
 (try_with_resources_statement) (switch_block) (switch_rule)] @scope.block

; Local names

(formal_parameter type: (_) @type name: (identifier) @parameter)
(spread_parameter (variable_declarator name: (_) @parameter))
(lambda_expression parameters: (identifier) @parameter)
(inferred_parameters (identifier) @parameter)
(local_variable_declaration type: (_) @type declarator: (variable_declarator name: (_) @local value: (_)? @value))
(enhanced_for_statement type: (_) @type name: (_) @local value: (_) @each)
(resource type: (_) @type name: (_) @local value: (_) @value)
(catch_formal_parameter (catch_type) @type name: (_) @local)
(instanceof_expression right: (_) @type name: (_) @local)
(type_pattern (_) @type . (identifier) @local)
(record_pattern_component (_) @type . (identifier) @local)
(type_parameter (type_identifier) @local (type_bound . (_) @bound)?) @header
(labeled_statement (identifier) @label)
(break_statement (identifier) @label)
(continue_statement (identifier) @label)

; Imports

(import_declaration) @import.custom @context.import
[(package_declaration) (module_declaration)] @context.import

; Expressions

(identifier) @use
(type_identifier) @use @typename
(field_access object: (_) @receiver field: (identifier) @name) @member
(field_access object: (_) @type field: (this)) @cast
(scoped_type_identifier . (_) @receiver (type_identifier) @name .) @member
(scoped_identifier scope: (_) @receiver name: (_) @name) @member
(method_reference . (_) @receiver (identifier) @name .) @member
(method_reference . (_) @callee "new") @call
(method_invocation object: (_) @receiver name: (_) @name @callee) @member @call
(method_invocation !object name: (_) @callee) @call
(object_creation_expression type: [(type_identifier) @callee (scoped_type_identifier) @callee (generic_type . (_) @callee)]) @call
(annotation name: (_) @receiver arguments: (annotation_argument_list (element_value_pair key: (_) @name @member)))
(generic_type . (_) @base (type_arguments . (_) @argument)) @generic
(array_type element: (_) @argument) @generic
(array_access array: (_) @base index: (_) @argument) @generic
(cast_expression type: (_) @type) @cast
(parenthesized_expression (_) @inner) @same
(ternary_expression consequence: (_) @inner) @same
(ternary_expression alternative: (_) @inner) @same
(wildcard "extends" (_) @inner) @same
(annotated_type (_) @inner .) @same

(superclass (_) @context.inherit)
(super_interfaces (type_list (_) @context.inherit))
(extends_interfaces (type_list (_) @context.inherit))
(type_arguments) @context.type
(annotation name: (_) @context.decorator)
(marker_annotation name: (_) @context.decorator)
[(line_comment) (block_comment)] @comment

; For the rules that find members by name

(object_creation_expression type: (_) @created (class_body) @anonymous)
(enum_constant body: (_) @anonymous)
(switch_expression condition: (_) @subject body: (switch_block (_ (switch_label (identifier) @case))))
(method_invocation object: (class_literal (_) @reflected_in) name: (_) @_getter
  arguments: (argument_list . (string_literal) @reflected)
  (#match? @_getter "^get(Declared)?(Method|Field)$"))
(annotation name: (_) @_source arguments: (annotation_argument_list (string_literal) @provider)
  (#any-of? @_source "MethodSource" "FieldSource"))
