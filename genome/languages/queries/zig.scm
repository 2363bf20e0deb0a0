; Definitions and scopes

(Decl (FnProto function: (_) @name (ParamDeclList) @parameters . [(PrefixTypeOp) (ErrorUnionExpr)]? @type) (Block)? @body) @definition.function @scope.function
(TestDecl [(STRINGLITERALSINGLE) @name] (Block) @body) @definition.function @scope.function @hidden

; A constant that only imports, or only passes a name on, is no symbol.
((Decl (VarDecl "const" . (IDENTIFIER) @name (":" . (_) @type)? "=" . (_) @value)) @definition.constant
  (#not-match? @value "^((packed |extern )?(struct|union|enum|opaque)\\b|error\\s*\\{|@import\\(\"[^\"]*\"\\)(\\.\\w+)*$)")
  (#not-match? @definition.constant "^const (\\w+) = [\\w.]+\\.\\1;"))
(Decl (VarDecl "var" . (IDENTIFIER) @name (":" . (_) @type)? "=" . (_) @value)) @definition.variable
((Decl (VarDecl (IDENTIFIER) @name (ErrorUnionExpr (SuffixExpr . (ContainerDecl (ContainerDeclType) @_kind) @value .)))) @definition.struct
  (#not-match? @_kind "^enum"))
(Decl (VarDecl (IDENTIFIER) @name (ErrorUnionExpr (SuffixExpr . (ContainerDecl (ContainerDeclType "enum")) @value .)))) @definition.enum
(Decl (VarDecl (IDENTIFIER) @name (ErrorUnionExpr (SuffixExpr . (ErrorSetDecl) .)))) @definition.enum
((Statement (VarDecl (IDENTIFIER) @name (ErrorUnionExpr (SuffixExpr . (ContainerDecl) @value .)))) @definition.struct)
; A function that returns a struct is a generic type.
(Decl (FnProto function: (_) @name (ParamDeclList) @type_parameters)
  (Block (Statement (_ (_) @value) @_last) .) (#match? @_last "^return (packed |extern )?(struct|union|enum)\\b")) @definition.struct

(ContainerField field_member: (_) @name . (_) @type) @definition.field
(ContainerField !field_member . (ErrorUnionExpr (SuffixExpr . (IDENTIFIER) @name .))
  (#match? @name "^[a-z]")) @definition.constant

(ContainerDecl) @scope.class
[(Block) (IfStatement) (IfExpr) (ForStatement) (ForExpr) (WhileStatement) (WhileExpr) (SwitchProng)] @scope.block
(SuffixExpr (FnProto) @scope.block)

; Local names

(ParamDecl parameter: (_) @parameter (ParamType . (_) @type))
(Statement (VarDecl . (IDENTIFIER) @local (":" . (_) @type)? "=" . (_) @value))
(IfPrefix (_) @value . (PtrPayload variable: (_) @local))
(WhilePrefix (_) @value . (PtrPayload variable: (_) @local))
(ForPrefix (ForArgumentsList . (ForItem) @each) (PtrListPayload . variable: (_) @local))
(PtrListPayload "," . variable: (_) @local)
(PtrIndexPayload variable: (_) @local)
(Payload variable: (_) @local)

; Imports

((VarDecl (IDENTIFIER) (ErrorUnionExpr) @_value .) @import.custom
  (#match? @_value "^@import\\(\"[^\"]*\"\\)(\\.\\w+)*$"))
((Decl (VarDecl) @import.custom) (#match? @import.custom "^const (\\w+) = [\\w.]+\\.\\1;"))
(SuffixExpr (BUILTINIDENTIFIER) @_builtin . (FnCallArguments (ErrorUnionExpr) @module) @load (#eq? @_builtin "@import"))
(Decl "usingnamespace" (_) @value) @star

; Expressions. A chain is flat, so each link stands for the chain up to it.

(SuffixExpr variable_type_function: (IDENTIFIER) @use)
(SuffixExpr (_) @receiver . (FieldOrFnCall field_access: (_) @name) @member)
(SuffixExpr (_) @receiver . (FieldOrFnCall function_call: (_) @name @callee) @member @call)
(SuffixExpr (IDENTIFIER) @callee . (FnCallArguments) @call)
(SuffixExpr (_) @inner . (SuffixOp . [".?" ".*"]) @same)
(SuffixExpr (_) @base . (SuffixOp . "[") @argument @generic)
((SuffixExpr (_) . (_) @inner .) @same (#not-eq? @same "@This()"))
(UnaryExpr operator: (PrefixOp ["try" "&"]) left: (_) @inner) @same
((_ (_) @inner . (BitwiseOp) @_operator) @same (#match? @_operator "^(orelse|catch)"))
(GroupedExpr (_) @inner) @same
((PrefixTypeOp ["?" (PtrTypeStart)]) @same . (_) @inner)
((PrefixTypeOp [(SliceTypeStart) (ArrayTypeStart)]) @generic . (_) @argument)
((ErrorUnionExpr) @callee . (InitList (FieldInit field_member: (_) @keyword)))
(VarDecl ":" . (_) @callee (ErrorUnionExpr (SuffixExpr . (InitList (FieldInit field_member: (_) @keyword)))))
(ParamType) @context.type
(ContainerField field_member: (_) (PrefixTypeOp)* . (ErrorUnionExpr) @context.type)
(FnProto (ErrorUnionExpr) @context.type)
[(line_comment) (doc_comment)] @comment
