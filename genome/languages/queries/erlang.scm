; Definitions and scopes

(fun_decl
  clause: (function_clause name: (atom) @name args: (_) @parameters body: (_) @body)
  ".") @definition.function @scope.function
; A full stop ends a function, so the same name with another arity is another symbol.
(fun_decl
  clause: (function_clause name: (atom) @name args: (_) @parameters body: (_) @body)
  ";") @definition.function @scope.function @overload

(spec fun: (atom) @name) @definition.declaration @overload
(callback fun: (atom) @name) @definition.declaration
(type_alias name: (type_name name: (atom) @name args: (_) @type_parameters) ty: (_) @type) @definition.type
(opaque name: (type_name name: (atom) @name args: (_) @type_parameters) ty: (_) @type) @definition.type
(record_decl name: (atom) @name) @definition.struct @scope.class
(record_decl fields: (record_field name: (atom) @name expr: (_)? @value ty: (_)? @type) @definition.field)
(pp_define lhs: (macro_lhs name: (_) @name args: (_)? @parameters) replacement: (_)? @value) @definition.macro

; Imports

(pp_include file: (string) @module) @star
(pp_include_lib file: (string) @module) @star
(import_attribute module: (atom) @module funs: (fa fun: (atom) @name)) @import
(behaviour_attribute name: (atom) @module) @import
(export_attribute funs: (fa fun: (atom) @public))
(export_type_attribute types: (fa fun: (atom) @public))

; Expressions. Variables are spelled unlike anything that can be defined, so they hide nothing.

(call expr: (_) @callee) @call
(call expr: (atom) @use)
(internal_fun fun: (atom) @use)
(remote module: (remote_module module: (atom) @module @load @receiver) fun: (atom) @name) @member
(external_fun module: (module name: (atom) @module @load @receiver) fun: (atom) @name) @member
(remote
  module: (remote_module module: (macro_call_expr name: (var) @_macro (#eq? @_macro "MODULE")))
  fun: (atom) @use)
(external_fun
  module: (module name: (macro_call_expr name: (var) @_macro (#eq? @_macro "MODULE")))
  fun: (atom) @use)

(macro_call_expr name: (_) @use)
(macro_call_expr name: (_) @callee args: (_)) @call
(pp_ifdef name: (_) @use)
(pp_ifndef name: (_) @use)

(record_name name: (atom) @use @typename)
(record_expr name: (record_name name: (atom) @receiver) fields: (record_field name: (atom) @name) @member)
(record_update_expr name: (record_name name: (atom) @receiver) fields: (record_field name: (atom) @name) @member)
(record_field_expr name: (record_name name: (atom) @receiver) field: (record_field_name name: (atom) @name) @member)
(record_index_expr name: (record_name name: (atom) @receiver) field: (record_field_name name: (atom) @name) @member)

[(type_sig) (field_type) (type_alias) (opaque)] @context.type
(comment) @comment
