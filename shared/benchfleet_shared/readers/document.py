"""The input of every reader."""

from functools import cached_property

from benchfleet_shared.readers.json_scan import JsonScan, scan_json
from benchfleet_shared.text.lines import TextLines


class Document(TextLines):
    """A benchmark's output as text, as lines and as JSON. Each form is computed at most once."""

    def __init__(self, text: str, source: str = "") -> None:
        super().__init__(text)
        self.source = source
        """The file's path, or the name of a stream."""

    @cached_property
    def json(self) -> JsonScan:
        return scan_json(self.text)

    @cached_property
    def non_json_text(self) -> str:
        """The text, or "" if it is all JSON and so need not be searched for text formats."""
        return "" if self.json.is_only_json else self.text

    def mentions(self, word: str) -> bool:
        """Whether the text has this word, unless it is all JSON."""
        # One character is found some twenty times as fast as a word, and often settles it.
        text = self.non_json_text
        return all(each in text for each in word) and word in text
