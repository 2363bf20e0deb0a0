(block_mapping_pair key: (flow_node) @name) @definition.key @scope.namespace
(flow_pair key: (flow_node) @name) @definition.key @scope.namespace

; What a sequence holds is data, and stays out of the outline.
[(block_sequence) (flow_sequence)] @scope.block

(comment) @comment
