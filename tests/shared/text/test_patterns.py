"""The product's regular expressions work on every supported Python."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[3]
PACKAGES = ("agent", "benchctl", "benchfleet", "coordinator", "shared")
POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")


def test_no_group_has_a_possessive_quantifier():
    """Python before 3.11.5, which Debian 12 has, matches `(ab)*+` wrongly. Write `(?>(ab)*)`."""
    sources = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    assert sources
    assert [path for path in sources if POSSESSIVE_GROUP.search(path.read_text())] == []
