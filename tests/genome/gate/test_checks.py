"""What the gate finds with no checker at all."""

from dataclasses import replace

import pytest

from empryo.genome.edit.changeset import Change, ChangeSet, Renamed
from empryo.genome.gate.checks import builtin_diagnostics
from empryo.genome.index.update import with_overlays
from empryo.genome.languages import SOURCE, language_of
from tests.genome.cases import genome_in_memory, load


@pytest.fixture
def findings(write):
    def findings(files, edits, *, seen=False, **fields):
        before = genome_in_memory(write({p: text.encode() for p, text in files.items()}), files)
        texts = {path: None if text is None else text.encode() for path, text in edits.items()}
        changes = ChangeSet({p: Change(before.snapshot.read(p), new) for p, new in texts.items()})
        after = with_overlays(before, texts)
        unseen = () if seen else {*after.files, *edits}
        found = builtin_diagnostics(before, after, replace(changes, **fields), unseen, ())
        return [f"{error.severity} {error.code} {error.path}:{error.line}" for error in found]

    return findings


USES = {
    "py": ("def total():\n    return 1\n", "from a import total\n"),
    "ts": ("export function total() {}\n", 'import { total } from "./a";\n'),
    "go": ("package p\nfunc total() {}\n", "package p\nfunc f() { total() }\n"),
    "java": (
        "class A { static void total() {} }\n",
        "import java.util.*;\nclass B { void f() { A.total(); } }\n",
    ),
    "kt": ("package p\nfun total() {}\n", "package p\nimport kotlin.math.*\nfun f() { total() }\n"),
    "cs": (
        "class A { public static void total() {} }\n",
        "using System;\nclass B { void F() { A.total(); } }\n",
    ),
    "c": (
        "int total() { return 1; }\n",
        "#include <stdio.h>\nint total();\nint f() { total(); }\n",
    ),
    "rb": ("def total\nend\n", 'require_relative "a"\ntotal()\n'),
    "swift": ("func total() {}\n", "import Foundation\nfunc f() { total() }\n"),
}


@pytest.mark.parametrize("suffix", USES)
def test_a_symbol_or_file_that_is_still_used(findings, suffix):
    (definition, use), a, b = USES[suffix], f"a.{suffix}", f"b.{suffix}"
    files, renamed = {a: definition, b: use}, definition.replace("total", "sum")
    assert findings(files, {a: renamed}) == [f"error missing-symbol {b}:{use.count(chr(10))}"]
    assert findings(files, {a: None})[0].startswith("error missing-")
    assert findings(files, {a: renamed, b: use.replace("total", "sum")}) == []


@pytest.mark.parametrize(
    ("files", "edits", "found"),
    [
        (
            {
                "a.py": "def f(): ...\n",
                "api.py": "from a import f\n",
                "b.py": "from api import f\n",
            },
            {"api.py": ""},
            ["error missing-symbol b.py:1"],
        ),
        (
            {"a.py": "def dumps(): ...\n", "b.py": "from a import dumps\ndumps()\n"},
            {"a.py": "from json import dumps\n"},
            [],
        ),
        ({"a.js": 'import { URL } from "url";\nnew URL();\n'}, {"a.js": "new URL();\n"}, []),
        (
            {"A.java": "class A extends Thread { void run() {} void f(A a) { a.run(); } }\n"},
            {"A.java": "class A extends Thread { void f(A a) { a.run(); } }\n"},
            ["warning missing-symbol A.java:1"],
        ),
        (
            {"A.java": "class A { int hashCode() {} void f(A a) { a.hashCode(); } }\n"},
            {"A.java": "class A { void f(A a) { a.hashCode(); } }\n"},
            ["warning missing-symbol A.java:1"],
        ),
        ({"a.lua": "local M = {}\nfunction M.error() end\n"}, {"a.lua": "error()\n"}, []),
        (
            {"a.go": "package p\nfunc f() {}\n"},
            {"a.go": "package p\n", "b.go": "package p\nfunc g() { f() }\n"},
            ["error missing-symbol b.go:2"],
        ),
        (
            {"a.py": "def f(): ...\n", "b.py": ""},
            {"a.py": "", "b.py": "from a import f\n"},
            ["error missing-symbol b.py:1"],
        ),
        (
            {"a.kt": "package p\nfun f() {}\n", "b.kt": "package p\nfun g() { f() }\n"},
            {"a.kt": "package p\n", "c.kt": "package q\nfun f() {}\n"},
            ["warning missing-symbol b.kt:2"],
        ),
    ],
    ids=[
        *("re-export", "now a dependency's", "built in", "inherited", "of every object"),
        *("a namesake", "from a new file", "from a new import", "moved"),
    ],
)
def test_a_name_that_may_come_from_elsewhere(findings, files, edits, found):
    assert findings(files, edits) == found


def test_a_syntax_error_in_every_language(findings):
    samples = {
        language.name: (path, text)
        for case in reversed(load("outlines"))
        for path, text in case.values[0].items()
        if (language := language_of(path)) and language.name not in ("vue", "svelte", "astro")
    }
    assert len(samples) >= len(SOURCE) - 4
    for path, text in samples.values():
        found = findings({path: text}, {path: f"{text}\n) }} ( {{ (\n"})
        assert any(line.startswith("error syntax") for line in found), path


def test_a_moved_file_brings_its_old_faults_along(findings):
    texts = {
        "go": "package p\nfunc f() {}\nfunc f() {}\n) (",
        "json": "{",
        "java": "class Till { enum K { A } void f(K k) { switch (k) { case A: } } }",
    }
    for suffix, text in texts.items():
        old, new = f"Till.{suffix}", f"Desk.{suffix}"
        edits = {old: None, new: text.replace("Till", "Desk")}
        assert findings({old: text}, edits, moved={new: old}) == []


TWICE = [
    ("py", "", "def f(): ...", "def f(a): ...", ""),
    ("py", "class A:\n", "  @staticmethod\n  def f(): ...", "  @property\n  def f(a): ...", ""),
    ("ts", "", "export function f() {}", "const f = 1;", ""),
    ("js", "class A {\n", "f() {}", "f(a) {}", "}"),
    ("go", "package p\n", "func (a A) f() {}", "func (b *A) f(x int) {}", ""),
    ("rs", "impl A {\n", "fn f() {}", "#[inline] fn f(a: u8) {}", "}"),
    ("java", "class A {\n", "void f(int a) {}", "@Override public int f(int b) {}", "}"),
    ("cs", "class A {\n", "void F(int a) {}", "int F(int b) {}", "}"),
    ("kt", "", "fun f(a: Int) {}", "fun f(b: Int) {}", ""),
    ("scala", "object A {\n", "def f(a: Int) = 1", "def f(b: Int) = 2", "}"),
    ("swift", "", "func f(a: Int) {}", "func f(a: Int) { g() }", ""),
    ("c", "", "int f(int a) { return 1; }", "long f(void) { return 2; }", ""),
    ("cc", "", "int f(int a) { return 1; }", "int f(int b) { return 2; }", ""),
    ("m", "@implementation A\n", "- (void)f {}", "- (void)f {}", "@end"),
    ("dart", "", "void f() {}", "void f(int a) {}", ""),
    ("rb", "", "def f; end", "def f(a); end", ""),
    ("php", "<?php\n", "function f() {}", "function f($a) {}", ""),
    ("lua", "", "function f() end", "function f(a) end", ""),
    ("pl", "", "sub f { 1 }", "sub f { 2 }", ""),
    ("r", "", "f <- function() 1", "f <- function(a) 2", ""),
    ("jl", "", "function f(a::Int)\n1\nend\ng() = 1", "function f(b::Int)\n2\nend", ""),
    ("sh", "", "f() { :; }", "f() { :; }", ""),
    ("ps1", "", "function f { 1 }", "function f { 2 }", ""),
    ("ex", "", "defmodule A do\nend", "defmodule A do\nend", ""),
    ("erl", "", "f(A) -> A.", "f(B) -> B.", ""),
    ("hs", "", "data A = B", "data A = C", ""),
    ("ml", "", "type t = int", "type t = float", ""),
    ("clj", "", "(defn f [] 1)", "(defn f [a] 2)", ""),
    ("el", "", "(defun f () 1)", "(defun f () 2)", ""),
    ("zig", "", "fn f() void {}", "const f = 1;", ""),
    ("sol", "contract A {\n", "function f(uint a) {}", "function f(uint a) public {}", "}"),
    ("f90", "", "subroutine f()\nend subroutine", "subroutine f(a)\nend subroutine", ""),
    ("gd", "", "func f():\n\tpass", "func f(a):\n\tpass", ""),
]
ALLOWED = [
    ("py", "", "@overload\ndef f(a: int): ...", "def f(a): ...", ""),
    ("py", "class A:\n", "  @property\n  def f(s): ...", "  @f.setter\n  def f(s, v): ...", ""),
    ("py", "", "@app.get('/a')\ndef f(): ...", "@app.get('/b')\ndef f(): ...", ""),
    ("py", "", "if a:\n  def f(): ...", "else:\n  def f(): ...", ""),
    ("py", "", "f = 1", "f = 2", ""),
    ("ts", "", "function f(a: 1): void;", "function f(a) {}", ""),
    ("ts", "", "interface A {}\nclass A {}", "interface A {}\nnamespace A {}", ""),
    ("js", "", "var a = 1;", "var a = 2;", ""),
    ("ts", "", "type A = 1;", "const A = 1;", ""),
    ("js", "class A {\n", "get f() {}\ng() {}", "set f(a) {}\nstatic g() {}", "}"),
    ("go", "package p\n", "func init() {}\nvar _ = 1", "func init() {}\nvar _ = 2", ""),
    ("rs", "", "#[cfg(unix)] fn f() {}", "#[cfg(not(unix))] fn f() {}", ""),
    ("rs", "", "impl B for A { fn f() {} }", "impl C for A { fn f() {} }", ""),
    ("java", "class A {\n", "void f(int a) {}", "void f(long a) {}\nint f;", "}"),
    ("java", "interface A {\n", "void f(\nint a);", "void f(\nlong a);", "}"),
    ("cs", "", "partial class A {}\nclass B {}", "partial class A {}\nclass B<T> {}", ""),
    ("cs", "class A {\n", "void F(Color Color) {}", "void F(Size Size) {}", "}"),
    ("cs", "class A {\n", "void F() {}", "void I.F() {}", "}"),
    ("kt", "", "fun A.f() {}", "fun B.f() {}", ""),
    ("scala", "", "class A", "object A", ""),
    ("swift", "", "func f(a: Int) {}", "func f(b: Int) {}", ""),
    ("swift", "#if A\n", "func f() {}", "#else\nfunc f() {}", "#endif"),
    ("c", "", "int f(void);", "int f(void) { return 1; }", ""),
    ("c", "#ifdef A\n", "void f() {}", "#else\nvoid f() {}", "#endif"),
    ("cc", "struct A {\n", "void f() {}", "void f() const {}", "};"),
    ("m", "@implementation A\n", "- (void)f {}", "+ (void)f {}\n- (void)f:(int)a {}", "@end"),
    ("dart", "class A {\n", "int get f => 1;", "set f(int a) {}", "}"),
    ("rb", "class A\n", "def f; end", "def self.f; end\nalias g f\ndef f; end", "end"),
    ("rb", "", "class A; end", "class A; end", ""),
    ("ex", "defmodule A do\n", "def f(0), do: 1", "def f(a), do: a", "end"),
    ("erl", "", "f(0) -> 1;\nf(A) -> A.", "f(A, B) -> B.", ""),
    ("jl", "", "f(a::Int) = 1", "f(a::String) = 2", ""),
    ("ml", "", "let f a = a", "let f a = f a", ""),
    ("sol", "contract A {\n", "function f(uint a) {}", "function f(bool a) {}", "}"),
    ("zig", "", "fn f() void {}", 'test "f" {}', ""),
]


@pytest.mark.parametrize("case", TWICE + ALLOWED, ids=lambda case: case[0])
def test_a_second_definition(findings, case):
    suffix, opening, first, second, closing = case
    path = f"a.{suffix}"
    once, twice = (f"{opening}{code}\n{closing}\n" for code in (first, f"{first}\n{second}"))
    found = [line.split()[1] for line in findings({path: once}, {path: twice}, seen=True)]
    assert found == ["duplicate-definition"] * (case in TWICE)
    assert findings({path: twice}, {path: f"{twice}\n"}, seen=True) == []


@pytest.mark.parametrize(
    ("path", "first", "count"),
    [("b.go", "", 1), ("b_linux.go", "", 0), ("b.go", "//go:build a\n", 0), ("q/b.go", "", 0)],
)
def test_a_second_definition_in_a_go_package(findings, path, first, count):
    code = "package p\nfunc f() {}\n"
    assert len(findings({"a.go": code}, {path: first + code})) == count


@pytest.mark.parametrize(
    ("suffix", "base", "child"),
    [
        ("py", "class A:\n  def run(s): ...", "from a import A\nclass B(A):\n  def run(s): ..."),
        ("java", "class A { void run() {} }", "class B extends A {\n\n void run() {} }"),
    ],
)
def test_an_orphaned_override(findings, suffix, base, child):
    a, b = f"a.{suffix}", f"b.{suffix}"
    files = {a: base, b: child}
    renamed = {path: text.replace("run", "go") for path, text in files.items()}
    assert findings(files, {a: renamed[a]}, seen=True) == [f"warning orphaned-override {b}:3"]
    assert findings(files, renamed, seen=True) == []


@pytest.mark.parametrize(
    ("path", "old", "new", "line"),
    [
        ("a.py", "@login\n@cache\ndef f(): ...", "@cache\ndef f(): ...", 2),
        ("a.py", "@login\ndef f(): ...", "@login\ndef g(): ...\ndef f(): ...", 3),
        ("a.py", "@route('/a')\ndef f(): ...", "@app.route('/b')\n@login\ndef f(): ...", 0),
        ("a.py", "@login\ndef f(): ...", "", 0),
        ("a.py", "@overload\ndef f(a): ...\ndef f(a): ...", "def f(a): ...", 0),
        ("a.ts", "class A {\n@Input() a = 1; }", "class A {\na = 1; }", 2),
        ("A.java", "class A { @Test void f() {} }", "class A { void f() {} }", 1),
        ("a.rs", "#[derive(Debug)]\n#[must_use]\nstruct A;", "#[derive(Clone)]\nstruct A;", 2),
        ("a.cs", "[Serializable]\nclass A {}", "class A {}", 1),
    ],
)
def test_a_dropped_decorator(findings, path, old, new, line):
    expected = [f"warning dropped-decorator {path}:{line}"] if line else []
    assert findings({path: old}, {path: new}, seen=True) == expected


def test_a_decorator_that_is_renamed_is_not_reported(findings):
    steps = (("login", "enter"), ("enter", "sign_in"))
    renames = tuple(Renamed(*step, True, False, frozenset({"b.py"})) for step in steps)
    files, edits = {"a.py": "@app.login\ndef f(): ..."}, {"a.py": "@app.sign_in\ndef f(): ..."}
    assert findings(files, edits, seen=True, renames=renames) == []


def test_a_decorator_that_an_operation_removes_is_not_reported(findings):
    files, edits = {"a.py": "@login\ndef f(): ..."}, {"a.py": "def f(): ..."}
    assert findings(files, edits, undecorated=frozenset({("a.py", "f")})) == []


@pytest.mark.parametrize(
    ("body", "warns"),
    [("'Doc.'\n        raise NotImplementedError('no')", True), ("return 1", False)],
)
def test_a_lost_implementation(findings, body, warns):
    child = "from a import A\nclass B(A):\n    x = 1\n"
    files = {"a.py": f"class A:\n    def f(self):\n        {body}\n"}
    files["b.py"] = child + "    def f(self): ...\n"
    expected = ["warning lost-implementation b.py:2"] * warns
    assert findings(files, {"b.py": child}, seen=True) == expected


@pytest.mark.parametrize(
    ("decorator", "parameters", "lines"),
    [
        ("cache", "b, c", [2, 4]),
        ("cache", "", [2, 3, 4]),
        ("cache", "b, *, c", [2, 4]),
        ("cache", "renamed", [3]),
        ("cache", "b,\n  c=1", []),
        ("cache", "*b, **c", []),
        ("override", "b, c", [4]),
    ],
)
def test_a_hidden_caller(findings, decorator, parameters, lines):
    text = "class A:\n    @{}\n    async def f(self, {}):  # Why.\n        pass\n"
    uses = "from a import A\nA().f(1)\nA().f(b=1)\nlater(A().f)\nA().f(*more)\n"
    edits = {"a.py": text.format(decorator, parameters)}
    if "c" in parameters:
        edits["b.py"] = uses.replace("b=1", "b=1, c=2")
    found = findings({"a.py": text.format(decorator, "b"), "b.py": uses}, edits, seen=True)
    assert sorted(found) == [f"warning hidden-caller b.py:{line}" for line in lines]


@pytest.mark.parametrize(("use", "is_lost"), [("", False), ("print(lazy)\n", True)])
def test_a_submodule_in_all_needs_no_import(findings, use, is_lost):
    listed = f'__all__ = ["lazy"]\n{use}'
    files = {"p/__init__.py": f"from . import lazy\n{listed}", "p/lazy.py": ""}
    assert bool(findings(files, {"p/__init__.py": listed})) == is_lost
