"""What programs may rely on, against the records beside this file."""

import inspect
import re
import subprocess
from pathlib import Path

import pytest

import cudasift

HERE = Path(__file__).parent
INCLUDE = HERE.parents[1] / "include"


def test_the_exported_symbols_are_the_recorded_ones(build):
    library = build / "lib/libcudasift.so.1"
    exported = {
        line.split()[-1]
        for line in subprocess.check_output(["nm", "-D", "--defined-only", library], text=True).splitlines()
    }
    assert exported == set((HERE / "symbols.txt").read_text().split())


def test_the_public_structs_and_constants_are_as_recorded(tmp_path):
    source = "#include <cudaSift.h>\n#include <cudasift/c_api.h>\n#include <cudasift/sift.hpp>\n"
    for line in (HERE / "layouts.txt").read_text().splitlines()[1:]:
        name, *numbers = line.split()
        owner, _, field = name.partition(".")
        if field:
            claim = f"offsetof({owner}, {field}) == {numbers[0]} && sizeof({owner}::{field}) == {numbers[1]}"
        else:
            claim = (
                f"static_cast<int>({name}) == {numbers[1]}"
                if numbers[0] == "="
                else f"sizeof({name}) == {numbers[0]}"
            )
        source += f"static_assert({claim});\n"
    (tmp_path / "layouts.cpp").write_text(source)
    flags = ["-std=c++17", "-fsyntax-only", f"-I{INCLUDE}", f"-I{INCLUDE}/cudasift"]
    subprocess.run(["g++", *flags, tmp_path / "layouts.cpp"], check=True)


def signature(name, value):
    if not (inspect.isfunction(value) or inspect.ismethod(value)):
        return name
    bare = [one.replace(annotation=one.empty) for one in inspect.signature(value).parameters.values()]
    return f"{name}{inspect.Signature(bare)}"


def calls_of(module):
    for name in module.__all__:
        value, path = getattr(module, name), f"{module.__name__}.{name}"
        yield signature(path, value)
        if not inspect.isclass(value):
            continue
        for member in {*dir(value), *inspect.get_annotations(value)}:
            if not member.startswith("_") or (
                member == "__init__" and name not in ("Matches", "Geometry", "SIFT")
            ):
                yield signature(f"{path}.{member}", getattr(value, member, None))


def test_the_python_calls_and_the_flags_are_as_recorded(run):
    modules = [cudasift, cudasift.opencv, pytest.importorskip("cudasift.ray")]
    found = {call for module in modules for call in calls_of(module)}
    for program in ("sift_match", "sift_extract", "sift_colmap", "split_image"):
        found |= {
            f"{program} {flag}"
            for flag in re.findall(r"^  (--[a-z-]+)", run(program, "--help"), re.MULTILINE)
        }
    assert found == set((HERE / "calls.txt").read_text().splitlines())
