"""What the library offers to programs today, in the form of the records beside this file."""

import importlib
import inspect
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
INCLUDE = HERE.parents[1] / "include"
HEADERS = "".join(f"#include <cudasift/{header.name}>\n" for header in sorted(INCLUDE.glob("cudasift/*")))
COMPILER_FLAGS = ["-std=c++17", "-Wno-invalid-offsetof", f"-I{INCLUDE}"]
MODULES = ["cudasift", "cudasift.opencv", "cudasift.hloc", "cudasift.ray"]
PROGRAMS = ["sift_match", "sift_extract", "sift_colmap", "split_image"]
NOT_MADE_BY_CALLERS = ["CollectionSummary", "Geometry", "Matches", "PointMatches", "SIFT"]


def recorded(name):
    return [line for line in (HERE / name).read_text().splitlines() if not line.startswith("#")]


def symbols(build):
    libraries = sorted(build.glob("lib/libcudasift*.so.1"))
    listed = subprocess.check_output(["nm", "-A", "-D", "--defined-only", *libraries], text=True)
    # A class's private State shares its visibility, but no program can name it.
    return {line.split()[-1] for line in listed.splitlines() if not re.search(r"er5State\d", line)}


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
            if not member.startswith("_") or (member == "__init__" and name not in NOT_MADE_BY_CALLERS):
                yield signature(f"{path}.{member}", getattr(value, member, None))


def calls(build):
    """The Python names and signatures, and the programs' flags."""
    found = {call for name in MODULES for call in calls_of(importlib.import_module(name))}
    for program in PROGRAMS:
        text = subprocess.check_output([build / "bin" / program, "--help"], text=True)
        found |= {f"{program} {flag}" for flag in re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE)}
    return found
