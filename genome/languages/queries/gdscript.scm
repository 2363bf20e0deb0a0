; Definitions and scopes

; A script with a `class_name` is that class. Such scripts form the one package that all can see.
(source (class_name_statement name: (_) @name)) @definition.class @scope.class
(class_name_statement "class_name" @package)
(class_definition name: (_) @name extends: (_)? @bases body: (_) @body) @definition.class @scope.class
(enum_definition name: (_) @name body: (_) @body) @definition.enum @scope.class
(enumerator left: (_) @name) @definition.constant

(function_definition
  name: (_) @name parameters: (_) @parameters return_type: (_)? @type
  body: (_)? @body) @definition.function @scope.function
(constructor_definition "_init" @name parameters: (_) @parameters body: (_) @body) @definition.constructor @scope.function
(signal_statement name: (_) @name) @definition.variable @scope.block
(variable_statement name: (_) @name type: (type)? @type value: (_)? @value) @definition.variable
(export_variable_statement name: (_) @name type: (type)? @type value: (_)? @value) @definition.variable
(onready_variable_statement name: (_) @name type: (type)? @type value: (_)? @value) @definition.variable
(const_statement name: (_) @name type: (type)? @type value: (_) @value) @definition.constant

(lambda) @scope.function
[(body) (for_statement) (pattern_section) (set_body)] @scope.block

; Local names

(parameters (identifier) @parameter)
(typed_parameter . (identifier) @parameter type: (_) @type)
(default_parameter . (identifier) @parameter)
(typed_default_parameter . (identifier) @parameter type: (type)? @type value: (_) @value)
(for_statement left: (_) @local type: (_)? @type right: (_) @each)
(pattern_binding (identifier) @local)
(pair left: (identifier) @label "=")
(annotation (identifier) @label)

; Imports

(source) @import.custom
((call (identifier) @_load arguments: (arguments . (string) @module .)) @load
 (#any-of? @_load "preload" "load"))
; Whoever loads or extends a script by its path gets the members of its class.
(class_name_statement name: (_) @value) @star
(source (extends_statement [(type) @value (string) @module]) @star)
(class_name_statement (extends_statement (string) @module) @star)

; Expressions

[(identifier) (getter) (setter)] @use
; A chain is a flat list, in which each link stands for all up to it.
(attribute (_) @receiver . (identifier) @name @member)
(attribute (_) @receiver . (attribute_subscript (identifier) @name @member))
(attribute_subscript (identifier) @base arguments: (_) @argument) @generic
((attribute (_) @receiver . (attribute_call (identifier) @name @callee) @member @call) (#not-eq? @name "new"))
((attribute (_) @callee @inner . (attribute_call (identifier) @call @label) @same) (#eq? @call "new"))
(attribute (_) @inner .) @same
(call . (_) @callee) @call
(subscript . (_) @base arguments: (subscript_arguments . (_) @argument)) @generic
(binary_operator op: "as" right: (_) @type @context.type) @cast
(await_expression (_) @inner) @same
(parenthesized_expression (_) @inner) @same
(return_statement (_) @return)

(extends_statement (type (_) @context.inherit))
(type) @context.type
(comment) @comment
