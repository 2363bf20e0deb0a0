; Definitions and scopes

(function_item
  (visibility_modifier)? @modifiers name: (_) @name type_parameters: (_)? @type_parameters
  parameters: (_) @parameters return_type: (_)? @type body: (_) @body) @definition.function @scope.function
(function_signature_item
  name: (_) @name type_parameters: (_)? @type_parameters
  parameters: (_) @parameters return_type: (_)? @type) @definition.function @scope.function

(struct_item (visibility_modifier)? @modifiers name: (_) @name type_parameters: (_)? @type_parameters body: (_)? @body) @definition.struct @scope.class
(union_item name: (_) @name body: (_) @body) @definition.struct @scope.class
(enum_item (visibility_modifier)? @modifiers name: (_) @name type_parameters: (_)? @type_parameters body: (_) @body) @definition.enum @scope.class
(trait_item (visibility_modifier)? @modifiers name: (_) @name type_parameters: (_)? @type_parameters
  bounds: (_)? @bases body: (_) @body) @definition.trait @scope.class
(trait_item bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @context.inherit))

(impl_item
  type: [
    (type_identifier) @name (scoped_type_identifier) @name (generic_type type: (_) @name)
    (primitive_type) @name (array_type) @name (tuple_type) @name (unit_type) @name
    (pointer_type) @name (function_type) @name (dynamic_type trait: (_) @name)
    (reference_type type: [
      (type_identifier) @name (generic_type type: (_) @name) (primitive_type) @name (array_type) @name])]
  body: (_) @body) @definition.extension @scope.class
(impl_item trait: (_) @context.inherit)

(mod_item name: (_) @name body: (_) @body) @definition.module @scope.namespace
(field_declaration name: (_) @name type: (_) @type) @definition.field
(enum_variant name: (_) @name !body) @definition.constant
(enum_variant name: (_) @name body: (ordered_field_declaration_list)) @definition.constant
(enum_variant name: (_) @name body: (field_declaration_list) @body) @definition.struct @scope.class
(const_item name: (_) @name type: (_) @type value: (_)? @value) @definition.constant
(static_item name: (_) @name type: (_) @type value: (_)? @value) @definition.variable
(type_item name: (_) @name type: (_) @type) @definition.type @scope.block
(associated_type name: (_) @name) @definition.type
(macro_definition name: (_) @name) @definition.macro

(closure_expression body: (_) @body) @scope.function
[(block) (match_arm) (if_expression) (while_expression) (for_expression)] @scope.block

; Local names. Parameters are bound first, so those with a known value are written as such.

(parameter pattern: (identifier) @parameter type: (_) @type) @after
(let_declaration pattern: (identifier) @local type: (_)? @type value: (_)? @value) @after
(for_expression pattern: (identifier) @local value: (_) @each)
(let_condition pattern: (tuple_struct_pattern type: (_) @_variant (identifier) @parameter) value: (_) @value
  (#any-of? @_variant "Some" "Ok") (#match? @parameter "^[a-z_]"))
(let_declaration pattern: (tuple_struct_pattern type: (_) @_variant (identifier) @parameter) value: (_) @value
  (#any-of? @_variant "Some" "Ok") (#match? @parameter "^[a-z_]"))
(match_expression value: (_) @value body: (match_block (match_arm pattern: (match_pattern
  (tuple_struct_pattern type: (_) @_variant [(identifier) @parameter (ref_pattern (identifier) @parameter)]))))
  (#any-of? @_variant "Some" "Ok") (#match? @parameter "^[a-z_]"))
; In a pattern, only its case tells a new name from a constant or a variant.
([(tuple_pattern (identifier) @local) (tuple_struct_pattern (identifier) @local)
  (slice_pattern (identifier) @local) (or_pattern (identifier) @local)
  (ref_pattern (identifier) @local) (mut_pattern (identifier) @local)
  (reference_pattern (identifier) @local) (captured_pattern (identifier) @local)
  (match_pattern . (identifier) @local) (field_pattern pattern: (identifier) @local)
  (closure_parameters (identifier) @local)]
  (#match? @local "^[a-z_]"))
(shorthand_field_identifier) @local
(type_parameter name: (_) @local bounds: (_)? @bound)
(const_parameter name: (_) @local)
(function_item (where_clause (where_predicate left: (type_identifier) @local bounds: (_) @bound))
  (#match? @local "^[A-Z]$"))
(lifetime (identifier) @label)
(label (identifier) @label)

; Imports

[(use_declaration) (extern_crate_declaration) (mod_item !body)] @import.custom @context.import
(mod_item body: (_) @import.custom)
(scoped_identifier path: [(crate) (self)] @module @load)
(scoped_type_identifier path: [(crate) (self)] @module @load)
[(attribute_item) (inner_attribute_item)] @context.import

; Expressions

(identifier) @use
(type_identifier) @use @typename
(field_expression value: (_) @receiver field: (field_identifier) @name) @member
(scoped_identifier
  path: [(identifier) (scoped_identifier) (crate) (self) (super) (bracketed_type) (metavariable)] @receiver
  name: (_) @name) @member
(scoped_identifier path: (generic_type type: (_) @receiver) name: (_) @name) @member
(scoped_type_identifier path: (_) @receiver name: (_) @name) @member
(call_expression function: (_) @callee) @call
(macro_invocation macro: (_) @callee) @call
(generic_function function: (_) @inner @callee type_arguments: (_) @call) @same
(struct_expression name: (_) @type) @cast
(type_cast_expression type: (_) @type) @cast
(struct_expression name: (_) @callee body: (field_initializer_list (field_initializer field: (field_identifier) @keyword)))
(struct_expression name: (_) @receiver body: (field_initializer_list (shorthand_field_initializer (identifier) @name @member)))
(struct_pattern type: (_) @receiver (field_pattern name: (shorthand_field_identifier) @name @alias) @destructure)
(struct_pattern type: (_) @callee (field_pattern name: (field_identifier) @keyword))

; A macro's arguments are bare tokens, so each link of a chain stands for the chain up to it.
(token_tree [(identifier) (self) (crate) (super) (token_tree) (metavariable) (primitive_type) (string_literal)] @receiver
  . ["." "::"] . (identifier) @name @member)
(token_tree (identifier) @callee . (token_tree . "(") @call)
(token_tree (identifier) @label . [":" "="])

(generic_type type: (_) @base type_arguments: (type_arguments . (_) @argument)) @generic
(array_type element: (_) @argument) @generic
(index_expression . (_) @base (_) @argument) @generic
(generic_type_with_turbofish type: (_) @inner) @same
(reference_type type: (_) @inner) @same
(pointer_type type: (_) @inner) @same
(dynamic_type trait: (_) @inner) @same
(abstract_type trait: (_) @inner) @same
(bounded_type (_) @inner) @same
(trait_bounds . (_) @inner) @same
(bracketed_type [(qualified_type alias: (_) @inner) (type_identifier) @inner]) @same
(reference_expression value: (_) @inner) @same
(unary_expression "*" (_) @inner) @same
(try_expression (_) @inner) @same
(await_expression (_) @inner) @same
(parenthesized_expression (_) @inner) @same
; Wrappers are seen through, and so are the calls that make and open them.
(call_expression function: (field_expression value: (_) @inner field: (_) @_method)
  (#any-of? @_method "unwrap" "expect" "clone" "as_ref" "as_mut" "borrow" "borrow_mut" "map_err" "ok_or" "ok_or_else" "iter_mut")) @same
(for_expression value: (call_expression function: (field_expression value: (_) @inner field: (_) @_method)) @same
  (#any-of? @_method "iter" "into_iter"))
(call_expression function: (_) @_wrapper arguments: (arguments . (_) @inner)
  (#any-of? @_wrapper "Some" "Ok" "Box::new" "Rc::new" "Arc::new")) @same
[(line_comment) (block_comment)] @comment
