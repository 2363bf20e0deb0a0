((_
  (start_tag
    (tag_name) @_tag
    (attribute (attribute_name) @_id [(attribute_value) @name (quoted_attribute_value (attribute_value) @name)]))) @definition.element @scope.namespace
  (#match? @_id "^[iI][dD]$")
  (#not-match? @_tag "^(?i:area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr)$"))

; The grammar lets a void element run on to the next tag, so its own tag stands for it.
((start_tag
  (tag_name) @_tag
  (attribute (attribute_name) @_id [(attribute_value) @name (quoted_attribute_value (attribute_value) @name)])) @definition.element
  (#match? @_id "^[iI][dD]$")
  (#match? @_tag "^(?i:area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr)$"))
((self_closing_tag
  (attribute (attribute_name) @_id [(attribute_value) @name (quoted_attribute_value (attribute_value) @name)])) @definition.element
  (#match? @_id "^[iI][dD]$"))

(comment) @comment
