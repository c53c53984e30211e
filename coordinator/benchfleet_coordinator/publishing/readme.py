"""Puts our Performance section into a README, and leaves the rest of it as it is."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from benchfleet_shared.errors import InputError

START = "<!-- benchfleet:performance:start -->"
END = "<!-- benchfleet:performance:end -->"

_NEWLINE = re.compile(r"\r\n|\r|\n")
# Not `splitlines`, which also breaks at form feeds and the like, where Markdown does not.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?:.*\n)*?---[ \t]*$", re.MULTILINE)
_HTML_HEADING = re.compile(r"\s*<h([1-6])\b[^>]*>(.*?)</h\1>", re.IGNORECASE | re.DOTALL)


def with_section(readme: str, body: str) -> str:
    """`readme` with `body` between our markers, which are added if it has none."""
    first = _NEWLINE.search(readme)
    newline = first[0] if first else "\n"
    lines = _LINE.findall(readme)
    tokens = _parse(readme)
    inside = _NEWLINE.sub(newline, "\n" + body.strip("\r\n") + "\n\n")

    if markers := _markers(tokens):
        start, end = _pair(markers)
        updated = "".join([*lines[: start + 1], inside, *lines[end:]])
    else:
        block = f"{START}{newline}{inside}{END}{newline}"
        end_of_section = _end_of_section(tokens, len(lines))
        if end_of_section is None:
            block = f"## Performance{newline * 2}{block}"
        at = len(lines) if end_of_section is None else end_of_section
        before = "".join(lines[:at])
        after = "".join(lines[at:])
        updated = _ready_for_a_block(before, newline) + block + (after and newline + after)

    # Markers that could not be found again would have the section added at every run.
    if [marker for marker, _ in _markers(_parse(updated))] != [START, END]:
        raise InputError(
            "README.md or its Performance section leaves a comment or a code block open, or "
            "repeats a marker; mend it"
        )
    return updated


def _parse(readme: str) -> list[Token]:
    text = _NEWLINE.sub("\n", readme.removeprefix("\ufeff"))
    if front_matter := _FRONT_MATTER.match(text):
        # Blanked, so that lines keep their numbers and a YAML comment is no heading.
        text = "\n" * front_matter[0].count("\n") + text[front_matter.end() :]
    return MarkdownIt().parse(text)


def _markers(tokens: list[Token]) -> list[tuple[str, int]]:
    """Each of our markers with its line number, even within a larger HTML block."""
    return [
        (line.strip(), number)
        for token in tokens
        if token.type == "html_block" and token.level == 0 and token.map
        if not token.content.lstrip().lower().startswith("<pre")
        for number, line in enumerate(token.content.split("\n"), token.map[0])
        if line.strip() in (START, END)
    ]


def _pair(markers: list[tuple[str, int]]) -> tuple[int, int]:
    if [marker for marker, _ in markers] != [START, END]:
        # A guess at where our text ends could delete the team's.
        raise InputError(
            f"README.md must hold {START} and then {END}, once each; mend or remove these lines"
        )
    return markers[0][1], markers[1][1]


def _headings(tokens: list[Token]) -> Iterator[tuple[int, int, str]]:
    """The line, the level and the text of each heading outside quotations and lists."""
    for index, token in enumerate(tokens):
        if token.level or not token.map:
            continue
        if token.type == "heading_open":
            parts = tokens[index + 1].children or []
            text = "".join(part.content for part in parts if part.type == "text")
            yield token.map[0], int(token.tag[1]), text
        elif token.type == "html_block" and (heading := _HTML_HEADING.match(token.content)):
            yield token.map[0], int(heading[1]), re.sub(r"<[^>]*>", "", heading[2])


def _end_of_section(tokens: list[Token], line_count: int) -> int | None:
    """The line after the team's own Performance section, if they have one."""
    headings = _headings(tokens)
    for _, level, text in headings:
        if re.findall(r"[^\W\d]+", text.lower()) == ["performance"]:
            return next((line for line, other, _ in headings if other <= level), line_count)
    return None


def _ready_for_a_block(text: str, newline: str) -> str:
    """`text`, ending in a blank line and outside any code fence."""
    if not text:
        return text
    if not text.endswith(("\r", "\n")):
        text += newline
    last = _parse(text + START)[-1]
    if last.type == "fence":
        text += last.markup + newline
    return text + newline if _LINE.findall(text)[-1].strip() else text
