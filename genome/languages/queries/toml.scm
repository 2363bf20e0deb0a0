(table . [(bare_key) (quoted_key) (dotted_key)] @name) @definition.table @scope.namespace
(pair . (_) @name) @definition.key @scope.namespace

; What an array holds is data, and stays out of the outline. A run of `[[items]]` is listed once.
(table_array_element . [(bare_key) (quoted_key) (dotted_key)] @name) @definition.table @overload @scope.block
(array) @scope.block

(comment) @comment
