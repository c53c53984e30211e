"""One output, with the views of it that readers share."""

from collections.abc import Iterator
from functools import cached_property

from benchfleet_shared.readers.json_scan import JsonScan, scan_json
from benchfleet_shared.readers.limits import MAX_LINE_LENGTH


class Document:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def json(self) -> JsonScan:
        return scan_json(self.text)

    @cached_property
    def lines(self) -> list[str]:
        """Without trailing space. Overlong ones are blank, which bounds every pattern's work."""
        lines = self.text.removesuffix("\n").split("\n")
        return [line.rstrip() if len(line) <= MAX_LINE_LENGTH else "" for line in lines]

    @cached_property
    def prose(self) -> str:
        """The text, or nothing if it is all JSON, which spares searching it for text formats."""
        return "" if self.json.is_everything else self.text

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.lines, 1)

    def stops_in(self, line: int) -> bool:
        """Whether that line is the last and has no line ending, as when a file is cut short."""
        return line == len(self.lines) and not self.text.endswith("\n")
