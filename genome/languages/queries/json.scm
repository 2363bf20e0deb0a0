(pair key: (string (string_content)) @name value: (_) @value) @definition.key @scope.namespace

; What an array holds is data, and stays out of the outline.
(array) @scope.block

(comment) @comment
