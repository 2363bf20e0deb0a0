; Definitions and scopes

(function_definition
  name: (identifier) @name
  type_parameters: (_)? @type_parameters
  parameters: (_) @parameters
  return_type: (_)? @type
  body: (_) @body) @definition.function @scope.function

(class_definition
  name: (identifier) @name
  type_parameters: (_)? @type_parameters
  superclasses: (_)? @bases
  body: (_) @body) @definition.class @scope.class

(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @context.inherit))

(assignment left: (identifier) @name type: (_)? @type right: (_)? @value) @definition.variable

(assignment
  left: [(pattern_list (identifier) @name) (tuple_pattern (identifier) @name)] @shared) @definition.variable

(assignment
  left: (attribute object: (identifier) @receiver attribute: (identifier) @name)
  type: (_)? @type
  right: (_)? @value) @field

(type_alias_statement
  left: (type [(identifier) @name (generic_type (identifier) @name)])
  right: (_) @type) @definition.type

(lambda body: (_) @body) @scope.function
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope.block

; Local names

(parameters (identifier) @parameter)
(lambda_parameters (identifier) @parameter)
(typed_parameter (identifier) @parameter type: (_) @type)
(default_parameter name: (identifier) @parameter)
(typed_default_parameter name: (identifier) @parameter type: (_) @type)
(dictionary_splat_pattern (identifier) @local)
(list_splat_pattern (identifier) @local)
(pattern_list (identifier) @local @unpacked)
(tuple_pattern (identifier) @local @unpacked)
(list_pattern (identifier) @local)
(for_statement left: (identifier) @local right: (_) @each)
(for_in_clause left: (identifier) @local right: (_) @each)
(for_in_clause right: (_) @iterable)
(with_item (as_pattern . (_) @entered alias: (as_pattern_target (identifier) @local)))
(except_clause (as_pattern . (_) @type alias: (as_pattern_target (identifier) @local)))
(as_pattern_target (_ (identifier) @local))
(named_expression name: (identifier) @local value: (_) @value) @hoisted
(case_pattern (dotted_name . (identifier) @local .))
(keyword_pattern (dotted_name . (identifier) @local .))
(splat_pattern (identifier) @local)
(as_pattern (case_pattern) (identifier) @local)
(function_definition type_parameters: (type_parameter
  (type [(identifier) @local (constrained_type . (type (identifier) @local))]))) @header
(class_definition type_parameters: (type_parameter
  (type [(identifier) @local (constrained_type . (type (identifier) @local))]))) @header
(global_statement (identifier) @outer)
(nonlocal_statement (identifier) @outer)

; Imports

(import_statement name: (dotted_name . (identifier) @root) @module) @import
(import_statement name: (aliased_import name: (_) @module alias: (_) @alias)) @import
(import_from_statement module_name: (_) @module name: (dotted_name) @name) @import
(import_from_statement module_name: (_) @module name: (aliased_import name: (_) @name alias: (_) @alias)) @import
(import_from_statement module_name: (_) @module (wildcard_import)) @star
[(import_statement) (import_from_statement) (future_import_statement)] @context.import

; Expressions

; Naming the places of a use spares a match for every attribute, keyword and parameter.
(primary_expression/identifier) @use
(pattern/identifier) @use
[(global_statement (identifier) @use) (nonlocal_statement (identifier) @use) (generic_type (identifier) @use)]
(dotted_name . (identifier) @use)
(named_expression name: (identifier) @use)
(attribute object: (_) @receiver attribute: (identifier) @name) @member
(class_pattern (dotted_name . (identifier) @receiver . (identifier) @name .) @member)
(case_pattern (dotted_name . (identifier) @receiver . (identifier) @name .) @member)
(call function: (_) @callee) @call
(call function: (_) @callee arguments: (argument_list (keyword_argument name: (identifier) @keyword)))
(class_pattern (dotted_name) @callee (case_pattern (keyword_pattern . (identifier) @keyword)))
(class_definition superclasses: (argument_list (keyword_argument name: (identifier) @label)))
(subscript value: (_) @base subscript: (_) @argument) @generic
(generic_type (identifier) @base (type_parameter (type) @argument)) @generic
(await (_) @inner) @same
(parenthesized_expression (_) @inner) @same
(boolean_operator (_) @inner) @same
(conditional_expression . (_) @inner) @same
(conditional_expression (_) @inner .) @same
(binary_operator left: (_) @inner operator: "|") @same
(binary_operator operator: "|" right: (_) @inner) @same
(union_type (type) @inner) @same
(assignment right: (assignment right: (_) @inner) @same)
(return_statement (_) @return)
(yield (_) @return)

(type (string (string_content) @quoted) @whole)
(subscript subscript: (string (string_content) @quoted) @whole)
(type) @context.type
(decorator [(identifier) @context.decorator (attribute) @context.decorator])
(comment) @comment

; Described for type checkers, and defined elsewhere

(if_statement condition: (_) @_guard consequence: (_) @phantom (#match? @_guard "^(\\w+[.])?TYPE_CHECKING$"))
