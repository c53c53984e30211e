"""The invisible last line by which we find a comment of ours again."""

import re
from collections.abc import Iterable

from benchfleet_coordinator.forges.events import Comment


def marked(body: str, name: str) -> str:
    return f"{body.rstrip()}\n\n{_marker(name)}"


def is_marked(body: str) -> bool:
    return re.search(r"\n<!-- benchfleet:[\w/:-]+ -->\s*\Z", body) is not None


def find(comments: Iterable[Comment], name: str, our_login: str) -> int | None:
    """The id of our comment that ends in this marker. Anybody could copy the marker alone."""
    for comment in comments:
        ours = comment.author.casefold() == our_login.casefold()
        if ours and comment.body.rstrip().endswith(f"\n{_marker(name)}"):
            return comment.id
    return None


def _marker(name: str) -> str:
    return f"<!-- benchfleet:{name} -->"
