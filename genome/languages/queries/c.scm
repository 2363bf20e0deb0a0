; A C struct's fields are never named alone.
(struct_specifier body: (_) @body) @scope.object
(union_specifier body: (_) @body) @scope.object
(subscript_expression argument: (_) @inner) @same
