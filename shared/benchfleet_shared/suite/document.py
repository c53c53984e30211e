"""YAML as plain values, with the line of each."""

from dataclasses import dataclass, field
from typing import Any

import yaml

from benchfleet_shared.errors import InputError

Location = tuple[str | int, ...]
MAX_VALUES = 20_000
MAX_DEPTH = 20
MAX_MERGES = 500
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


class SuiteError(InputError):
    """An error in a suite file, with its line."""

    def __init__(self, source: str, line: int, message: str) -> None:
        super().__init__(f"{source}:{line}: {message}")
        self.problem = message


@dataclass
class YamlDocument:
    """A YAML file as plain values, with the line of each.

    Scalars stay text, since YAML would read `3.10` as 3.1 and `no` as false. Empty ones are None.
    """

    source: str
    value: Any = None
    lines: dict[Location, int] = field(default_factory=dict)
    _merges: int = 0

    @classmethod
    def parse(cls, text: str, source: str) -> "YamlDocument":
        try:
            root = yaml.compose(text, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(error, source) from error
        except yaml.reader.ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            raise SuiteError(source, line, "has a control character; remove it") from error
        except RecursionError as error:
            raise SuiteError(source, 1, f"is nested over {MAX_DEPTH} deep; flatten it") from error
        document = cls(source)
        document.value = document._convert(root, ()) if root else None
        return document

    def error(self, location: Location, message: str) -> SuiteError:
        return SuiteError(self.source, self.line(location), message)

    def line(self, location: Location) -> int:
        """The line of `location`, or of the nearest thing around it that is in the file."""
        while location and location not in self.lines:
            location = location[:-1]
        return self.lines.get(location, 1)

    def _convert(self, node: yaml.Node, location: Location) -> Any:
        self.lines.setdefault(location, node.start_mark.line + 1)
        # Aliases let a short file stand for a huge or endless one.
        if len(self.lines) > MAX_VALUES or len(location) > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
            raise self.error(location, f"expands to over {limits}; use fewer aliases")
        if isinstance(node, yaml.MappingNode):
            pairs = self._pairs(node)
            self.lines |= {(*location, k): key.start_mark.line + 1 for k, (key, _) in pairs.items()}
            return {k: self._convert(value, (*location, k)) for k, (_, value) in pairs.items()}
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*location, i)) for i, item in enumerate(node.value)]
        self._check_characters(node)
        return None if node.tag == _NULL else node.value

    def _check_characters(self, node: yaml.Node) -> None:
        if "\0" in node.value or any("\ud800" <= char <= "\udfff" for char in node.value):
            message = "has an escape for NUL or a lone surrogate; remove it"
            raise SuiteError(self.source, node.start_mark.line + 1, message)

    def _pairs(self, node: yaml.Node) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """A mapping's entries by key, with those that `<<` brings in."""
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise SuiteError(self.source, line, "a value that starts with { needs quotes")
            self._check_characters(key)
            if key.tag == _MERGE:
                for part in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    self._merges += 1
                    if not isinstance(part, yaml.MappingNode) or self._merges > MAX_MERGES:
                        message = f"<< takes aliases of mappings, at most {MAX_MERGES} in a file"
                        raise SuiteError(self.source, line, message)
                    merged = self._pairs(part) | merged
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                message = f"{key.value!r} is already set on line {first}; keep one of the two"
                raise SuiteError(self.source, line, message)
            else:
                own[key.value] = key, value
        return merged | own


def _syntax_error(error: yaml.MarkedYAMLError, source: str) -> SuiteError:
    problem = error.problem or "unreadable"
    mark, remedy = error.problem_mark, "check the indentation, and quote values with : or #"
    if "'\\t'" in problem:
        problem, remedy = "found a tab", "indent with spaces"
    elif error.context_mark and error.context and "block" not in error.context:
        # An unclosed quote or bracket is noticed far below the line that is wrong.
        mark, problem = error.context_mark, f"{error.context}, {problem}"
        remedy = "close the quote or bracket, or put the whole value in single quotes"
    return SuiteError(source, mark.line + 1 if mark else 1, f"not YAML ({problem}); {remedy}")
