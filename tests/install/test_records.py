"""What programs may rely on, against the records beside this file. extend_records.py adds what is new.

A struct or a signature that has grown has a line for each of its forms. Today's must serve them all."""

import ast
import os
import subprocess

import pytest
from interface import COMPILER_FLAGS, HEADERS, INCLUDE, calls, recorded, symbols


def test_the_exported_symbols_are_the_recorded_ones(build):
    assert symbols(build) == set(recorded("symbols.txt"))


def test_the_public_structs_and_constants_are_as_recorded():
    claims, sizes = [], {}
    for line in recorded("layouts.txt"):
        name, *numbers = line.split()
        owner, _, field = name.partition(".")
        if field:
            claims.append(
                f"offsetof({owner}, {field}) == {numbers[0]} && sizeof({owner}::{field}) == {numbers[1]}"
            )
            if len(sizes[owner]) > 1:  # a later field of a C struct lies past the earlier size
                claims.append(f"offsetof({owner}, {field}) >= {sizes[owner][-2]}")
        elif numbers[0] == "=":
            claims.append(f"static_cast<int>({name}) == {numbers[1]}")
        else:
            sizes.setdefault(name, []).append(int(numbers[0]))
    for name, (*earlier, latest) in sizes.items():
        claims.append(f"sizeof({name}) == {latest}")
        claims += [
            f"offsetof({name}, size) == 0 && {size} < {latest}" for size in earlier
        ]  # only these may grow
    source = HEADERS + "".join(f"static_assert({claim});\n" for claim in claims)
    subprocess.run(
        ["g++", *COMPILER_FLAGS, "-fsyntax-only", "-xc++", "-"], input=source, text=True, check=True
    )


def test_no_c_struct_ends_in_padding():
    """A field that is added later would lie there, within the old size."""
    check = ["gcc", "-Wpadded", "-fsyntax-only", INCLUDE / "cudasift/c_api.h"]
    warnings = subprocess.run(
        check, capture_output=True, text=True, check=True, env=os.environ | {"LC_ALL": "C"}
    )
    assert "padding struct to align" in warnings.stderr  # within one it does no harm
    assert "padding struct size" not in warnings.stderr


def parameters(call):
    """The positional ones and the keywords as pairs of a name and a default, and what takes the rest."""
    found = ast.parse(f"def f({call.partition('(')[2] or ')'}: pass").body[0].args
    names = found.posonlyargs + found.args
    defaults = [None] * (len(names) - len(found.defaults)) + found.defaults
    pairs = [
        (name.arg, default and ast.unparse(default))
        for name, default in zip(names + found.kwonlyargs, defaults + found.kw_defaults, strict=True)
    ]
    return pairs[: len(names)], pairs[len(names) :], {bool(found.vararg) and "*", bool(found.kwarg) and "**"}


def serves(new, old):
    """Whether every call that fitted the old signature means the same with the new one."""
    if ("(" in new) != ("(" in old):
        return False
    (positional, keywords, rest), (old_positional, old_keywords, old_rest) = parameters(new), parameters(old)
    today, before = dict(positional + keywords), dict(old_positional + old_keywords)
    return (
        [name for name, _ in positional[: len(old_positional)]] == [name for name, _ in old_positional]
        and all(name in today and default in (None, today[name]) for name, default in before.items())
        and all(default is not None for name, default in today.items() if name not in before)
        and old_rest - {False} <= rest
    )


def test_a_signature_may_only_gain_what_is_optional():
    old = "f(a, b=1, *, c=2, **rest)"
    assert serves("f(a=0, b=1, new=None, *, c=2, other=3, **rest)", old)
    for broken in (
        "a, new=0, b=1, *, c=2, **r",
        "a, b=2, *, c=2, **r",
        "a, b=1, *, c=2, d, **r",
        "a, b=1, *, c=2",
    ):
        assert not serves(f"f({broken})", old)


def test_the_python_calls_and_the_flags_are_as_recorded(build):
    pytest.importorskip("cudasift.ray")
    found = {call.partition("(")[0]: call for call in calls(build)}
    records = recorded("calls.txt")
    assert [
        old for old in records if (name := old.partition("(")[0]) not in found or not serves(found[name], old)
    ] == []
    assert set(found.values()) - set(records) == set()
