(section . (atx_heading heading_content: (_) @name)) @definition.heading @scope.namespace

; The grammar opens a section for an underlined heading only where none is open.
(section . (setext_heading heading_content: (paragraph (inline) @name))) @definition.heading @scope.namespace
(section (_) . (setext_heading heading_content: (paragraph (inline) @name)) @definition.heading)
