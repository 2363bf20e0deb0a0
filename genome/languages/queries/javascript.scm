(function_declaration name: (_) @name parameters: (_) @parameters body: (_) @body) @definition.function @scope.function
(generator_function_declaration name: (_) @name parameters: (_) @parameters body: (_) @body) @definition.function @scope.function
(method_definition
  ["get" "set"]? @accessor
  name: [(property_identifier) (private_property_identifier)] @name
  body: (_) @body) @definition.method
(method_definition parameters: (_) @parameters body: (_) @body) @scope.function
(function_expression parameters: (_) @parameters body: (_) @body) @scope.function
(generator_function parameters: (_) @parameters body: (_) @body) @scope.function
(arrow_function parameters: (_)? @parameters body: (_) @body) @scope.function

(variable_declarator name: (identifier) @name value: (_)? @value) @definition.variable
(field_definition property: [(property_identifier) (private_property_identifier)] @name value: (_)? @value) @definition.field
(class_declaration name: (_) @name (class_heritage)? @bases body: (_) @body) @definition.class @scope.class
(class_heritage (_) @context.inherit)
(formal_parameters (identifier) @parameter)
