"""Sphinx's settings. The package is read from its source, without its compiled module."""

import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[2] / "bindings/python"))

project = "cudasift"
extensions = ["sphinx.ext.autodoc"]
default_role = "code"
autodoc_mock_imports = ["cudasift._core", "cv2", "pyarrow", "ray"]
autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    "inherited-members": "Mapping",
    "special-members": "__getitem__",
}
autodoc_member_order = "bysource"
autoclass_content = "both"


def keep_layout(_app: Any, _kind: str, _name: str, _value: Any, _options: Any, lines: list[str]) -> None:
    """The docstrings are plain text, so a paragraph with an indented line is shown as it stands."""
    paragraphs = [paragraph.splitlines() for paragraph in "\n".join(lines).split("\n\n")]
    lines.clear()
    for paragraph in paragraphs:
        if any(line.startswith(" ") for line in paragraph):
            paragraph = [".. code-block:: text", "", *(f"   {line}" for line in paragraph)]
        lines += [*paragraph, ""]


def setup(app: Any) -> None:
    app.connect("autodoc-process-docstring", keep_layout)
