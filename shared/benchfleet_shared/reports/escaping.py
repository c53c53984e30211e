"""Escapes users' text for GitHub's Markdown, so that it cannot break a table, link or mention."""

import re

from benchfleet_shared.text.sanitize import one_line, shorten, without_controls

_ZERO_WIDTH_SPACE = "\u200b"
# Text that a forge turns into a mention, a reference, an emoji or a link, even when it is escaped.
_LINKABLE = re.compile(r"[@#](?=\w)|(?:\bGH-|!)(?=\d)|:(?=//|[\w+-]+:)|\bwww(?=\.)", re.IGNORECASE)


def _fence_for(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def text(words: str, length: int = 600) -> str:
    """Escapes one line of prose, cut to `length`. Text between backticks is shown as code."""
    parts = re.split(r"`([^`]+)`", shorten(one_line(words), length, cut="middle"))
    return "".join(code(part) if index % 2 else _plain(part) for index, part in enumerate(parts))


def _plain(words: str) -> str:
    unlinked = _LINKABLE.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", words)
    return re.sub(r"[\\`*_\[\]<>&|~$]|^#", r"\\\g<0>", unlinked)


def code(name: str, length: int = 160) -> str:
    """Returns `name` as inline code, cut to `length`."""
    name = shorten(one_line(name), length, cut="middle").strip() or " "
    fence = _fence_for(name, 1)
    padding = " " if "`" in name else ""
    return f"{fence}{padding}{name}{padding}{fence}"


def code_cell(name: str) -> str:
    """Returns `name` as inline code for a table cell.

    A table is split at pipes before its code is read, and parsers disagree about escaped pipes.
    """
    return code(name.replace("\\|", f"\\{_ZERO_WIDTH_SPACE}|")).replace("|", "\\|")


def block(output: str) -> str:
    """Returns `output` as a fenced code block."""
    output = without_controls(output).replace("\r", "\n")
    fence = _fence_for(output, 3)
    return f"{fence}text\n{output}\n{fence}"
