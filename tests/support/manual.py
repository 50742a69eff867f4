"""The manual's examples, as its pages have them today."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def examples(page, language):
    """For each heading that has code in the language, all of that code."""
    found = {}
    for section in re.split(r"^#+ ", (ROOT / page).read_text(), flags=re.MULTILINE):
        if blocks := re.findall(f"^```{language}\n(.*?)^```", section, re.DOTALL | re.MULTILINE):
            found[section.split("\n", 1)[0]] = "".join(blocks)
    return found
