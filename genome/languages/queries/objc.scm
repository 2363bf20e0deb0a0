; Definitions and scopes. A method goes by the first word of its selector.

((class_interface . (identifier) @name superclass: (_)? @bases) @definition.class @scope.class @open
  (#not-match? @definition.class "@interface\\s+\\w+\\s*\\("))
(class_implementation . (identifier) @name !category) @definition.class @scope.class @open
(class_interface . (identifier) @name . "(") @definition.extension @scope.class
(class_implementation . (identifier) @name category: (_)) @definition.extension @scope.class
(protocol_declaration . (identifier) @name) @definition.interface @scope.class
(class_interface superclass: (_) @context.inherit)
(class_interface (parameterized_arguments (type_name) @context.inherit))
(protocol_declaration (protocol_reference_list (identifier) @context.inherit))

(method_definition (method_type) @type . (identifier) @name (compound_statement) @body) @definition.method @scope.function
(method_declaration (method_type) @type . (identifier) @name) @definition.declaration @scope.function
(property_declaration (struct_declaration (_) @type . (struct_declarator [(identifier) @name
  (_ declarator: [(identifier) @name (parenthesized_declarator (_ declarator: (identifier) @name))])]))) @definition.property
(instance_variable (struct_declaration (_) @type . (struct_declarator [(identifier) @name (_ declarator: (identifier) @name)]))) @definition.field
(block_literal (compound_statement) @body) @scope.function

; Local names

(method_parameter (method_type) @type . (identifier) @parameter)
(for_statement type: (_) @type . [(identifier) @local (pointer_declarator declarator: (identifier) @local)])
(method_definition (method_parameter) . (identifier) @label)
(method_declaration (method_parameter) . (identifier) @label)
(message_expression method: (_) . (_) . method: (identifier) @label)
(property_attribute (identifier) @label)
(class_interface category: (_) @label)
(class_implementation category: (_) @label)

; Expressions

(message_expression receiver: (_) @receiver . method: (identifier) @name @callee) @member @call
(message_expression receiver: (_) @inner . method: (identifier) @_maker
  (#match? @_maker "^(alloc|new|class|copy|init([A-Z].*)?)$")) @same
(method_type (type_name [(type_identifier) (typedefed_specifier) (generic_specifier) (primitive_type)] @inner)) @same
(generic_specifier . (type_identifier) @inner) @same
(typedefed_specifier (protocol_reference_list (identifier) @inner)) @same
