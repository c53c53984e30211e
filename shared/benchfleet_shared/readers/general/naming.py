"""Names a table's rows. A name comes from its own row and section, whatever the other rows are."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePath

from benchfleet_shared.model.reader_options import FILE_COLUMN, SECTION_COLUMN, name_column
from benchfleet_shared.readers.general.columns import ResultColumns
from benchfleet_shared.readers.general.layout import Sections
from benchfleet_shared.readers.general.vocabulary import (
    DATE_OR_COMMIT,
    NO,
    OUTCOMES,
    YES,
    Meaning,
    is_an_amount,
)
from benchfleet_shared.readers.reader import FormerName
from benchfleet_shared.tables.numbers import MISSING, split_quantity

UNNAMED = "benchmark"
_NEVER_IN_A_NAME = (Meaning.REPEAT, Meaning.INCIDENTAL, *OUTCOMES)
_NO_VALUE = MISSING - {"none"}
_WHOLE_NUMBER = re.compile(r"\d+(?:[.,]0*)?(?: ?[kKMGT]?i?B)?")
_BOOLEANS = YES | NO


@dataclass(frozen=True)
class NamePart:
    """One part of each row's name."""

    key: str
    """How `name` would ask for it."""
    cells: Sequence[str]
    reason: str
    column: int | None = None


def joined(parts: Sequence[NamePart], row_count: int) -> list[str]:
    if len(parts) == 1:
        return list(parts[0].cells)
    rows = zip(*(part.cells for part in parts), strict=True)
    return ["/".join(filter(None, row)) for row in rows] if parts else [UNNAMED] * row_count


def declared_parts(
    columns: ResultColumns, entries: Sequence[str], sections: Sections | None, source: str
) -> list[NamePart]:
    rows = columns.table.row_count
    constants: dict[str, Sequence[str]] = {
        FILE_COLUMN: [PurePath(source).stem] * rows,
        SECTION_COLUMN: sections.titles if sections else [""] * rows,
    }
    parts = []
    for entry in entries:
        if entry in constants:
            parts.append(NamePart(entry, constants[entry], "`name` has it"))
            continue
        index = columns.require(name_column(entry))
        cells = columns.table.columns[index]
        if entry != name_column(entry):
            cells = _mapped(cells, _labeller(columns.heading(index).metric))
        parts.append(NamePart(entry, cells, "`name` has it", index))
    return parts


def guessed_parts(
    columns: ResultColumns, free: Sequence[int], first_result: int, sections: Sections | None
) -> list[NamePart]:
    """Returns the parts that the headings call for. `free` are the columns with no other use."""
    usable = [n for n in free if columns.meaning(n) not in _NEVER_IN_A_NAME]
    main = _main_column(columns, usable)
    parts = []
    for index in usable:
        cells = columns.table.columns[index]
        if index == main:
            reason = "its heading" if columns.meaning(index) is Meaning.NAME else "it is text"
            parts.append(NamePart(columns.table.header[index], cells, reason, index))
        elif part := _parameter(columns, index, main, first_result, is_first=index == usable[0]):
            parts.append(part)
    if sections and sections.titles_differ:
        parts.insert(0, NamePart(SECTION_COLUMN, sections.titles, "the sections have titles"))
    return parts


def labelled_part(columns: ResultColumns, index: int, reason: str = "") -> NamePart:
    """Returns the part that a column gives if each of its cells is used."""
    cells = columns.table.columns[index]
    labelled = _mapped(cells, _labeller(columns.heading(index).metric))
    key = columns.table.header[index] + ("" if labelled == list(cells) else "=")
    return NamePart(key, labelled, reason, index)


def former_names(
    columns: ResultColumns, parts: Sequence[NamePart], names: Sequence[str]
) -> Iterator[FormerName]:
    """Release 0.1.0 had no sections, and added a parameter only if it told more rows apart."""
    if len(parts) < 2:
        return
    own = [part for part in parts if part.column is not None]
    main = _main_column(columns, [part.column for part in own if part.column is not None])
    kept = [part for part in own if part.column == main]
    distinct = len(set(kept[0].cells)) if kept else 0
    for part in own:
        more = [each for each in own if each is part or each in kept]
        if distinct < len(names) and (count := len(set(joined(more, len(names))))) > distinct:
            kept, distinct = more, count
    if len(kept) < len(parts) and distinct == len(set(names)):
        yield from map(FormerName, joined(kept, len(names)), names)


def _main_column(columns: ResultColumns, usable: Sequence[int]) -> int | None:
    """Returns the column headed `name`, or else the first that is text."""

    has_size = any(columns.meaning(n) is Meaning.SIZE for n in usable)

    def is_text(index: int) -> bool:
        first = next((e for e in columns.table.columns[index] if e.lower() not in MISSING), None)
        meaning = columns.meaning(index)
        if not first or columns.is_numeric(index) or meaning is Meaning.SIZE:
            return False
        if meaning in (Meaning.SETUP, Meaning.REMARK) and has_size:
            return False
        return meaning is Meaning.CHOICE or not DATE_OR_COMMIT.match(first)

    named = [n for n in usable if columns.meaning(n) is Meaning.NAME]
    texts = sorted(filter(is_text, usable), key=lambda n: columns.meaning(n) is Meaning.SETUP)
    return next(iter(named or texts), None)


def _parameter(
    columns: ResultColumns, index: int, main: int | None, first_result: int, *, is_first: bool
) -> NamePart | None:
    """Returns the part that a column gives besides the main one, if it gives any.

    A number under an unknown heading might have been measured. It counts only in the first column
    of a table that has no text to name its rows.
    """
    meaning, is_before = columns.meaning(index), index < first_result
    leads = is_before and is_first and main is None
    if leads and is_an_amount(columns.table.header[index]):
        meaning = Meaning.SIZE
    if meaning in (Meaning.SETUP, Meaning.COUNT, Meaning.REMARK):
        return None
    is_known = meaning in (Meaning.SIZE, Meaning.CHOICE)
    has_name_column = main is not None and columns.meaning(main) is Meaning.NAME
    takes_text = not columns.is_numeric(index) and (is_known or (is_before and not has_name_column))
    takes_numbers = is_before and meaning is Meaning.SIZE
    takes_whole_numbers = leads
    if not (takes_text or takes_numbers or takes_whole_numbers) and (
        columns.is_numeric(index) or not is_before
    ):
        return None
    label = _labeller(columns.heading(index).metric)

    def part_of(cell: str) -> str:
        if cell.lower() in _NO_VALUE or (not is_known and DATE_OR_COMMIT.match(cell)):
            return ""
        if split_quantity(cell):
            is_taken = takes_numbers or (takes_whole_numbers and _WHOLE_NUMBER.fullmatch(cell))
        else:
            is_taken = (
                takes_text or takes_numbers or takes_whole_numbers or cell.lower() in _BOOLEANS
            )
        return label(cell) if is_taken else ""

    cells = _mapped(columns.table.columns[index], part_of)
    if not any(cells):
        return None
    reason = "its heading is a parameter's" if is_known else "it comes before the results"
    return NamePart(labelled_part(columns, index).key, cells, reason, index)


def _labeller(heading: str) -> Callable[[str], str]:
    """Returns what puts the heading before a cell such as `1024` or `true`, which says little."""

    def label(cell: str) -> str:
        if cell.lower() in _BOOLEANS:
            return f"{heading}={cell.lower()}"
        if not split_quantity(cell) and cell != "inf":
            return cell
        return f"{heading}={_shortest(cell)}"

    return label


def _shortest(number: str) -> str:
    """Returns `256` for `256.000000`, `256,0000` or `2.56E+02`, as a spreadsheet may save it."""
    if re.fullmatch(r"\d\.\d+[eE][-+]?\d\d?", number):
        return f"{float(number):.15g}"
    # Three digits after a mark may be thousands.
    if not (match := re.fullmatch(r"([\d,. ]+)([.,])(?!\d{3}$)(\d+)", number)):
        return number
    whole, fraction = re.sub(r"\D", "", match[1]), match[3].rstrip("0")
    is_version = match[2] in match[1]
    return number if is_version else f"{whole}.{fraction}".removesuffix(".")


def _mapped(cells: Sequence[str], convert: Callable[[str], str]) -> list[str]:
    return list(map(cache(convert), cells))
