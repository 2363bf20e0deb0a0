; A lower-case tag is an element of the page, not a name in the file.
(jsx_opening_element name: (identifier) @label (#match? @label "^[a-z]"))
(jsx_closing_element name: (identifier) @label (#match? @label "^[a-z]"))
(jsx_self_closing_element name: (identifier) @label (#match? @label "^[a-z]"))
(jsx_opening_element name: (_) @callee) @call
(jsx_self_closing_element name: (_) @callee) @call
(jsx_opening_element (jsx_attribute . (property_identifier) @attribute)) @element
(jsx_self_closing_element (jsx_attribute . (property_identifier) @attribute)) @element
(jsx_expression (arrow_function) @callback)
(jsx_opening_element) @filled
