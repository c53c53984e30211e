"""The invisible last line by which we find a comment of ours again.

Anybody can copy a marker, so whoever looks for one must check the comment's author too.
"""

import re


def marked(body: str, name: str) -> str:
    return f"{body.rstrip()}\n\n{_marker(name)}"


def is_marked(body: str) -> bool:
    return re.search(r"\n<!-- benchfleet:[\w/:.-]+ -->\s*\Z", body) is not None


def has_marker(body: str, name: str) -> bool:
    return body.rstrip().endswith(f"\n{_marker(name)}")


def _marker(name: str) -> str:
    return f"<!-- benchfleet:{name} -->"
