; Definitions and scopes

(namespace_definition name: (_) @package)

(class_declaration name: (_) @name (base_clause)? @bases body: (_) @body) @definition.class @scope.class
(interface_declaration name: (_) @name (base_clause)? @bases body: (_) @body) @definition.interface @scope.class
(trait_declaration name: (_) @name body: (_) @body) @definition.trait @scope.class
(enum_declaration name: (_) @name body: (_) @body) @definition.enum @scope.class
(enum_declaration name: (_) @type body: (_ (enum_case name: (_) @name) @definition.constant))

(function_definition
  name: (_) @name parameters: (_) @parameters return_type: (_)? @type
  body: (_) @body) @definition.function @scope.function
((method_declaration
  (visibility_modifier)? @modifiers name: (_) @name parameters: (_) @parameters return_type: (_)? @type
  body: (_)? @body) @definition.method @scope.function
 (#not-eq? @name "__construct"))
((method_declaration
  (visibility_modifier)? @modifiers name: (_) @name parameters: (_) @parameters
  body: (_)? @body) @definition.constructor @scope.function
 (#eq? @name "__construct"))

(const_element . (name) @name (_) @value) @definition.constant
(property_declaration
  type: (_)? @type
  (property_element name: (variable_name (name) @name) default_value: (_)? @value) @definition.field)
(property_promotion_parameter type: (_)? @type name: (variable_name (name) @name)) @field
(assignment_expression
  left: (member_access_expression object: (variable_name) @receiver name: (name) @name)
  right: (_) @value) @field

(anonymous_class) @scope.class
[(anonymous_function) (arrow_function)] @scope.function

; Local names

(simple_parameter type: (_)? @type name: (_) @parameter)
(property_promotion_parameter type: (_)? @type name: (_) @parameter)
(variadic_parameter name: (_) @parameter)
(assignment_expression left: (variable_name) @local right: (_) @value)
(list_literal (variable_name) @local)
(foreach_statement "as" . [(variable_name) @local (pair (variable_name) @local)])
(catch_clause type: (_) @type name: (_) @local)

; Imports

(namespace_use_declaration) @import.custom @context.import
([(require_expression [(_ (string_content) @module) (binary_expression right: (_ (string_content) @module))])
  (require_once_expression [(_ (string_content) @module) (binary_expression right: (_ (string_content) @module))])
  (include_expression [(_ (string_content) @module) (binary_expression right: (_ (string_content) @module))])
  (include_once_expression [(_ (string_content) @module) (binary_expression right: (_ (string_content) @module))])] @import
 (#match? @module "[.]php$"))

; Expressions

(name) @use
(argument name: (_) @label)
(named_label_statement (name) @label)
(use_as_clause (name) @label)
; The name inside a variable is no use, though it may be a member's, as in `self::$name`.
(variable_name) @context.import
(scoped_property_access_expression name: (variable_name (name) @context.value))
(namespace_definition name: (_) @context.import)

(qualified_name (namespace_name) @receiver (name) @name) @member
((qualified_name "\\" @receiver @load @module (name) @name) @member (#match? @member "^.\\w+$"))
((qualified_name (namespace_name) @load @module) @_path (#match? @_path "^\\W"))
((qualified_name (namespace_name (name) @receiver . (name) @name @member)) @_path (#match? @_path "^\\w"))
((qualified_name (namespace_name (name) . (name) @inner .) @same) @_path (#match? @_path "^\\w"))
((qualified_name (namespace_name (name) @label)) @_path (#match? @_path "^\\W"))

(member_access_expression object: (_) @receiver name: (name) @name) @member
(nullsafe_member_access_expression object: (_) @receiver name: (name) @name) @member
(scoped_property_access_expression scope: (_) @receiver name: (variable_name (name) @name)) @member
(class_constant_access_expression . (_) @receiver (name) @name .) @member
(member_call_expression object: (_) @receiver name: (name) @name @callee) @member @call
(nullsafe_member_call_expression object: (_) @receiver name: (name) @name @callee) @member @call
(scoped_call_expression scope: (_) @receiver name: (name) @name @callee) @member @call
(function_call_expression function: [(name) (qualified_name)] @callee) @call
(object_creation_expression . [(name) (qualified_name)] @callee) @call
(parenthesized_expression (_) @inner) @same
(clone_expression (_) @inner) @same
(binary_expression left: (_) @inner operator: "??") @same
(binary_expression operator: "??" right: (_) @inner) @same
(optional_type (_) @inner) @same
(union_type (named_type) @inner) @same
(return_statement (_) @return)

(named_type) @context.type
(base_clause [(name) (qualified_name)] @context.inherit)
(class_interface_clause [(name) (qualified_name)] @context.inherit)
(use_declaration [(name) (qualified_name)] @context.inherit)
(attribute . (_) @context.decorator)
(comment) @comment
