"""A function's name, less all that differs between demanglers, compilers and builds."""

from __future__ import annotations

import re
from functools import lru_cache

from cperf.base.short_names import without_types
from cperf.model.names import parent_name

# A lambda's or closure's type: by GNU's demangler, by LLVM's, by clang, and in Rust.
_LAMBDA = re.compile(
    r"\{lambda(?:<[^{}]*>)?\([^{}]*\)#\d+\}|\{unnamed type#\d+\}"
    r"|'lambda\d*'(?:<[^()]*>)?\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|'unnamed\d*'"
    r"|\$_\d+"
    r"|\{\{closure\}\}|\{closure[#_env]+\d+\}"
)
#: A symbol in Rust's older mangling, in which all instances of a generic function have one name.
OLD_RUST = re.compile(r"_ZN.*17h[0-9a-f]{16}E")
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}$")
# The stamp that ends an OCaml name changes with any edit above the function.
_OCAML_STAMP = re.compile(r"^((?:[A-Z]\w*\.)+[a-z_][\w']*)_\d+$")
_NOISE = re.compile(r"\[abi:\w+\]|(?<=\w)\[[0-9a-f]{8,16}\]|(?<=>) (?=>)")
# LLVM's demangler takes Rust's older symbols for C++, and leaves their escapes in.
_RUST_ESCAPE = re.compile(r"(?:(?<![^:])_)?\$(\w\w?|u[0-9a-f]+)\$")
_RUST_ESCAPES = dict(zip(["SP", "BP", "RF", "LT", "GT", "LP", "RP", "C"], "@*&<>(),", strict=True))


@lru_cache(maxsize=1 << 16)
def match_key(name: str) -> str:
    """What the name of a function, or of an inlined one, has in common with its other spellings.

    Clones get their parent's key. All lambdas of one function get one key, as do all instances of
    a generic Rust function.
    """
    name, hashes = _RUST_HASH.subn("", parent_name(name))
    if hashes:
        name = _RUST_ESCAPE.sub(_unescape, name.replace("..", "::"))
    name = _OCAML_STAMP.sub(r"\1", name)
    name = _NOISE.sub("", name).replace("decltype(nullptr)", "std::nullptr_t")
    count = 1
    while count:  # A lambda's parameter may be another lambda.
        name, count = _LAMBDA.subn("$lambda", name)
    return name.replace("$lambda", "{lambda}")


@lru_cache(maxsize=1 << 16)
def stem(name: str) -> str:
    """`ns::List::add` for `void ns::List<int>::add(int) const`.

    That is all that debug information gives for some functions.
    """
    return without_types(re.sub(r"\{lambda at line \d+\}", "{lambda}", match_key(name)))


def has_parameters(name: str) -> bool:
    return bool(re.search(r"(?<!\boperator\()\)[ a-z&]*$", match_key(name)))


def _unescape(found: re.Match[str]) -> str:
    code = found[1]
    is_ascii = re.fullmatch("u[0-7][0-9a-f]", code)
    return chr(int(code[1:], 16)) if is_ascii else _RUST_ESCAPES.get(code, found[0])
