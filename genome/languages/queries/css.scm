(rule_set (selectors) @name (block) @body) @definition.rule @scope.namespace
(media_statement . (_) @name (block) @body) @definition.media @scope.namespace
(supports_statement . (_) @name (block) @body) @definition.supports @scope.namespace
(keyframes_statement (keyframes_name) @name) @definition.keyframes
(at_rule (at_keyword) @name (block) @body) @definition.rule @scope.namespace
((declaration (property_name) @name) @definition.variable (#match? @name "^--"))
(comment) @comment
