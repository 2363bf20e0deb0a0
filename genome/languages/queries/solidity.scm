; Definitions and scopes

(contract_declaration name: (_) @name body: (_) @body) @definition.class @scope.class
(library_declaration name: (_) @name body: (_) @body) @definition.class @scope.class
(interface_declaration name: (_) @name body: (_) @body) @definition.interface @scope.class
(inheritance_specifier ancestor: (_) @context.inherit)
(struct_declaration name: (_) @name body: (_) @body) @definition.struct @scope.object
(enum_declaration name: (_) @name body: (_) @body) @definition.enum @scope.object
(enum_value) @name @definition.constant
(struct_member type: (_) @type name: (_) @name) @definition.field
(user_defined_type_definition name: (_) @name) @definition.type
(event_definition name: (_) @name) @definition.type
(error_declaration name: (_) @name) @definition.type
(state_variable_declaration type: (_) @type name: (_) @name value: (_)? @value) @definition.variable
(constant_variable_declaration type: (_) @type name: (_) @name value: (_) @value) @definition.constant

(function_definition name: (_) @name
  return_type: (return_type_definition . (parameter type: (_) @type))? body: (_)? @body) @definition.function @scope.function
(modifier_definition name: (_) @name body: (_)? @body) @definition.function @scope.function
(constructor_definition "constructor" @name body: (_) @body) @definition.constructor @scope.function
(fallback_receive_definition ["fallback" "receive"] @name body: (_)? @body) @definition.function @scope.function
[(block_statement) (for_statement) (try_statement) (catch_clause)] @scope.block

; `using L for T` gives the type the library's functions.
(using_directive (type_alias) @context.inherit source: (type_name . (user_defined_type) @name .)) @definition.extension @scope.object

; Local names

(parameter type: (_) @type name: (_) @parameter)
(variable_declaration type: (_) @type name: (_) @local)
(event_parameter name: (_) @label)
(error_parameter name: (_) @label)
(struct_field_assignment name: (_) @label)
(yul_variable_declaration left: (yul_identifier (identifier) @local))

; Imports

(import_directive !import_name !alias source: (_) @module) @star
(import_directive !import_name alias: (_) @alias source: (_) @module) @import
(import_directive !import_name source: (_) @module alias: (_) @alias) @import
(import_directive import_name: (_) @name . "as" . alias: (_) @alias source: (_) @module) @import
(import_directive import_name: (_) @name . ["," "}"] @_end source: (_) @module) @import
(import_directive) @context.import

; Expressions

(identifier) @use
(member_expression object: (_) @receiver property: (_) @name) @member
(user_defined_type (identifier) @receiver . (identifier) @name @member)
(user_defined_type (identifier) . (identifier) @inner .) @same
(type_alias (identifier) @receiver . (identifier) @name .) @member
(call_expression function: (_) @callee) @call
(emit_statement name: (_) @callee) @call
(revert_statement error: (_) @callee) @call
(modifier_invocation . (identifier) @callee (call_argument) @call)
(call_expression function: (_) @callee (call_argument (call_struct_argument name: (_) @keyword)))
(call_struct_argument name: (_) @label)
(new_expression name: (_) @inner) @same
(struct_expression type: (_) @inner) @same
(parenthesized_expression (_) @inner) @same
; The grammar reads `!a.b` as `(!a).b`, and `a + b.c` as `(a + b).c`.
(unary_expression argument: (_) @inner) @same
(binary_expression right: (_) @inner) @same
(ternary_expression (_) @inner .) @same
(array_access base: (_) @base index: (_) @argument) @generic
(type_name value_type: (_) @argument) @generic
(type_name . (type_name) @argument "[") @generic
(type_name) @context.type
(comment) @comment
