"""Adds to the records beside this file what is new in the library. It changes and removes nothing.

After scripts/run-tests, and with clang installed:

    build/venv/bin/python tests/install/extend_records.py [BUILD_FOLDER]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from interface import COMPILER_FLAGS, HEADERS, HERE, calls, recorded, symbols


def declarations(text):
    """clang prints a JSON document for each that has "cudasift" in its name."""
    decoder, end = json.JSONDecoder(), 0
    while (start := text.find("{", end)) >= 0:
        node, end = decoder.raw_decode(text, start)
        yield node


def members(node, scope=""):
    """Each public type, field and constant, with the C++ that prints its numbers."""
    name, inner = scope + node.get("name", ""), node.get("inner", [])
    if node["kind"] == "NamespaceDecl" and node["name"] != "detail":
        for child in inner:
            yield from members(child, f"{name}::")
    elif node["kind"] == "EnumDecl":
        for constant in (f"{name}::" * bool(scope) + child["name"] for child in inner if "name" in child):
            yield constant, f'"= " << static_cast<int>({constant})'
    elif node["kind"] == "CXXRecordDecl" and node.get("completeDefinition"):
        yield name, f"sizeof({name})"
        fields = [child.get("name") for child in inner if child["kind"] == "FieldDecl"]
        for field in fields if node["tagUsed"] == "struct" else []:
            if field and not field.startswith("reserved"):
                yield f"{name}.{field}", f'offsetof({name}, {field}) << " " << sizeof({name}::{field})'


def layouts(folder):
    source = folder / "layouts.cpp"
    source.write_text(HEADERS)
    # The C API's constants are in enums without a name, which the filter would miss.
    (folder / "c.c").write_text("#include <cudasift/c_api.h>\n")
    dump = ["clang", "-fsyntax-only", "-Xclang", "-ast-dump=json"]
    c = json.loads(subprocess.check_output([*dump, *COMPILER_FLAGS[1:], folder / "c.c"]))
    cpp = subprocess.check_output(
        [*dump, "-Xclang", "-ast-dump-filter=cudasift", *COMPILER_FLAGS, source], text=True
    )
    nodes = [*declarations(cpp), *(node for node in c["inner"] if node["kind"] == "EnumDecl")]
    found = dict(member for node in nodes for member in members(node))
    lines = "".join(f'std::cout << "{name} " << {numbers} << "\\n";\n' for name, numbers in found.items())
    source.write_text(f"{HEADERS}#include <iostream>\nint main() {{\n{lines}}}\n")
    subprocess.run(["g++", *COMPILER_FLAGS, source, "-o", folder / "layouts"], check=True)
    return subprocess.check_output([folder / "layouts"], text=True).splitlines()


def extend(name, found):
    known = set(recorded(name))
    new = [line for line in found if line not in known]
    with (HERE / name).open("a") as file:
        file.writelines(f"{line}\n" for line in new)
    print(f"{name}: {len(new)} added")


if __name__ == "__main__":
    build = Path(sys.argv[1] if sys.argv[1:] else HERE.parents[1] / "build")
    extend("symbols.txt", sorted(symbols(build)))
    extend("calls.txt", sorted(calls(build)))
    with tempfile.TemporaryDirectory() as scratch:
        extend("layouts.txt", layouts(Path(scratch)))
