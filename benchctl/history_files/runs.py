"""Splits a file of results into runs, since a harness may append to one file for months."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from jmespath import Options
from jmespath.exceptions import JMESPathError

from benchctl.history_files.csv_table import may_be_header
from benchctl.history_files.dates import read_date
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.path_facts import date_in_name
from benchctl.history_files.stated_facts import (
    Fact,
    Facts,
    facts_in_fields,
    facts_in_text,
    is_fact_name,
)
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.general.expressions import (
    ExtraFunctions,
    compile_path,
    compile_pattern,
)
from benchfleet_shared.readers.limits import MAX_EXPRESSION_SECONDS
from benchfleet_shared.tables.csv_file import open_csv
from benchfleet_shared.tables.spreadsheet import quote_cell
from benchfleet_shared.text.read_errors import ReadError

_CELL_BORDER = re.compile(r"\s*[│┃║|]\s*|\s{2,}")
_MAX_HEADER_LINE = 200
_LONGEST_PAUSE = 6 * 3600 * 10**9
"""Rows of one commit belong to one run, unless this many nanoseconds lie between them."""


class Run(NamedTuple):
    """The part of a file that was measured at one commit and time."""

    text: str | None
    """None if it is the whole file."""
    facts: Facts
    is_selected: bool = False
    """The text is a list of rows that --rows has selected already."""


class _Rows(NamedTuple):
    """A file's rows, each as text and with what it states, and how to make a file of some."""

    texts: Sequence[str]
    facts: Sequence[Facts]
    join: Callable[[list[str]], str]
    are_selected: bool = False


def split_runs(document: Document, options: ImportOptions) -> list[Run]:
    around = facts_in_text(document.non_json_text)
    if options.pattern:
        rows = _matches(document.text, options.pattern)
    elif options.rows and (rows := _selected_rows(document, options.rows)):
        commit, date = _facts_of_entry(document.json.values[0])
        around = Facts(commit or around.commit, date or around.date)
    else:
        rows = _json_rows(document) or _csv_rows(document.text) or _aligned_rows(document.text)
    groups = _grouped(rows.facts, options) if rows else []
    if rows is None or not groups:
        return [Run(None, around)]
    runs = []
    for group in groups:
        commit, date = rows.facts[group[0]]
        text = rows.join([rows.texts[row] for row in sorted(group)]) if len(groups) > 1 else None
        facts = Facts(commit or around.commit, date or around.date)
        runs.append(Run(text, facts, rows.are_selected and text is not None))
    return runs


def _grouped(facts: Sequence[Facts], options: ImportOptions) -> list[list[int]]:
    """Returns the rows of each run, earliest first. A row that states nothing joins the last."""
    stated = [row for row, each in enumerate(facts) if any(each)]
    places = {
        row: (commit.text if commit else "", read_date(*date, options) if date else 0)
        for row in stated
        for commit, date in [facts[row]]
    }
    groups: list[list[int]] = []
    group_of = {}
    last_commit, last_time = None, 0
    for row in sorted(stated, key=places.__getitem__):
        commit, time = places[row]
        if commit != last_commit or time - last_time > _LONGEST_PAUSE:
            groups.append([])
        groups[-1].append(row)
        group_of[row] = groups[-1]
        last_commit, last_time = commit, time
    if stated:
        group = group_of[stated[0]]
        for row in range(len(facts)):
            group = group_of.get(row, group)
            if row not in group_of:
                group.append(row)
    return groups


def _json_rows(document: Document) -> _Rows | None:
    values = document.json.values
    if not values or document.json.error:
        return None
    is_list = len(values) == 1 and isinstance(values[0], list)
    entries = values[0] if is_list else values
    facts = list(map(_facts_of_entry, entries))
    texts = list(map(json.dumps, entries)) if len(set(facts)) > 1 else []
    return _Rows(texts, facts, _json_list if is_list else "\n".join)


def _selected_rows(document: Document, expression: str) -> _Rows | None:
    """Returns the rows that --rows selects, if they state commits or dates of their own."""
    if len(document.json.values) != 1:
        return None
    with suppress(ValueError, TypeError, JMESPathError):  # The reader reports these.
        functions = Options(custom_functions=ExtraFunctions())
        entries = compile_path(expression).search(document.json.values[0], functions)
        if isinstance(entries, list) and any(
            map(any, facts := list(map(_facts_of_entry, entries)))
        ):
            return _Rows(list(map(json.dumps, entries)), facts, _json_list, are_selected=True)
    return None


def _json_list(entries: list[str]) -> str:
    return f"[{','.join(entries)}]"


def _facts_of_entry(entry: Any) -> Facts:
    if isinstance(entry, list) and entry:
        entry = entry[0]
    if not isinstance(entry, dict):
        return Facts()
    facts = facts_in_fields(entry)
    # BenchmarkDotNet's only date is at the end of its title.
    if not facts.date and (date := date_in_name(str(entry.get("Title", "")))):
        return facts._replace(date=Fact(date, "the file's Title"))
    return facts


def _csv_rows(text: str) -> _Rows | None:
    file = open_csv(text, ["commit"], may_be_header)
    if file is None or not any(map(is_fact_name, header := file.header.cells)):
        return None

    def line(cells: Sequence[str]) -> str:
        return file.delimiter.join(map(quote_cell, cells)) + "\n"

    with suppress(ReadError):  # The reader accepts more, and reports what it does not.
        rows = [cells for _, cells in file.rows(lambda _: False)]
        # The rule under a Markdown header belongs to every part.
        top = [header, rows.pop(0)] if not "".join(rows[0]).strip("-: ") else [header]
        facts = [facts_in_fields(dict(zip(map(str.strip, header), r, strict=True))) for r in rows]
        return _Rows(list(map(line, rows)), facts, lambda own: "".join([*map(line, top), *own]))
    return None


def _aligned_rows(text: str) -> _Rows | None:
    """Returns the rows of a table that is aligned with spaces or drawn with lines."""
    lines = text.split("\n")
    for number, line in enumerate(lines[:_MAX_HEADER_LINE], 1):
        header = _CELL_BORDER.split(line.strip())
        if len(header) > 1 and any(map(is_fact_name, header)):
            top, rest = lines[:number], lines[number:]
            rows = (_CELL_BORDER.split(each.strip()) for each in rest)
            facts = [facts_in_fields(dict(zip(header, row, strict=False))) for row in rows]
            break
    else:
        return None
    return _Rows(rest, facts, lambda own: "\n".join([*top, *own, ""]))


def _matches(text: str, pattern: str) -> _Rows | None:
    with suppress(ValueError, TimeoutError):  # The reader reports these.
        compiled = compile_pattern(pattern)
        if any(map(is_fact_name, compiled.groupindex)):
            found = list(compiled.finditer(text, timeout=MAX_EXPRESSION_SECONDS))
            facts = [facts_in_fields(match.groupdict()) for match in found]
            return _Rows([match[0] for match in found], facts, lambda own: "\n".join(own) + "\n")
    return None
