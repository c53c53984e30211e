"""Decides whether a table's rows that have one name are repeats, and asks if that is not known."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from benchfleet_shared.model.reader_options import SECTION_COLUMN, ReaderOptions
from benchfleet_shared.readers.general.columns import ResultColumns
from benchfleet_shared.readers.general.layout import Sections
from benchfleet_shared.readers.general.naming import labelled_part
from benchfleet_shared.readers.general.roles import AssignedColumns
from benchfleet_shared.readers.general.vocabulary import DATE_OR_COMMIT, OUTCOMES, Meaning
from benchfleet_shared.readers.model import Answer
from benchfleet_shared.readers.questions import REPEATS, QuestionError
from benchfleet_shared.readers.reader import KnownRepeats, Note, ReaderOutput
from benchfleet_shared.text.read_errors import quote

_NO_PARAMETERS = (Meaning.REPEAT, Meaning.COUNT, Meaning.REMARK, *OUTCOMES)


def check_repeats(
    columns: ResultColumns,
    roles: AssignedColumns,
    sections: Sections | None,
    options: ReaderOptions,
) -> ReaderOutput:
    """Yields `KnownRepeats` if the table shows that one name is one benchmark."""
    kinds = [] if roles.metric is None else [columns.table.columns[roles.metric]]
    keys = list(zip(roles.names, *kinds, strict=True)) if kinds else roles.names
    is_log = any(_numbers_repeats(columns, n) for n in range(len(columns.table.header)))
    is_declared = bool(options.name or options.pattern)
    if options.repeats or len(set(keys)) == len(keys):
        if is_log or is_declared:
            yield KnownRepeats()
        return

    def clash(*more: Sequence[object]) -> int | None:
        """Returns a row whose name an earlier row has, although they agree in `more`."""
        seen = set()
        for row, key in enumerate(zip(keys, *more, strict=True)):
            if key in seen:
                return row
            seen.add(key)
        return None

    def tells_apart(cells: Sequence[object]) -> bool:
        return len(set(zip(keys, cells, strict=True))) > len(set(keys))

    asked = [part.key for part in roles.parts]
    if is_declared:
        differing = [SECTION_COLUMN] if sections and tells_apart(sections.titles) else []
        asked = [*differing, *asked]
    else:
        others = (labelled_part(columns, n) for n in _possible_parameters(columns, roles))
        differing = [part.key for part in others if tells_apart(part.cells)]
        asked += differing
    is_known = (
        is_declared or is_log or not roles.parts or (sections and clash(sections.parts) is None)
    )
    if differing or not is_known:
        row = clash() or 0
        problem = f"an earlier row has the name {quote(roles.names[row])} too"
        apart = [Answer("if they are different benchmarks", {"name": asked})] if differing else []
        otherwise = "" if differing else "print a column that tells them apart"
        raise QuestionError(columns.table.place(row), problem, *apart, REPEATS, otherwise=otherwise)
    yield KnownRepeats()
    if not roles.parts:
        yield Note("no column names the rows, so they are all samples of one benchmark; set `name`")
    elif not is_log:
        name, count = Counter(roles.names).most_common(1)[0]
        yield Note(f"rows with one name are repeats, such as the {count:,} of {quote(name)}")


def _numbers_repeats(columns: ResultColumns, index: int) -> bool:
    first = columns.table.columns[index][0]
    return columns.meaning(index) is Meaning.REPEAT or (
        ":" in first and bool(DATE_OR_COMMIT.match(first))
    )


def _possible_parameters(columns: ResultColumns, roles: AssignedColumns) -> list[int]:
    """Returns the columns that are in no name, and might have been set rather than measured."""
    used = {*(part.column for part in roles.parts), roles.unit, roles.metric, roles.status}
    found = [0] if not roles.parts and _looks_swept(columns) else []
    for index, heading in enumerate(columns.table.header):
        meaning = columns.meaning(index)
        if index in used or meaning in _NO_PARAMETERS or _numbers_repeats(columns, index):
            continue
        if not columns.is_numeric(index):
            if heading and meaning is not Meaning.INCIDENTAL:
                found.append(index)
        elif meaning is Meaning.SIZE or (index < roles.first_result and not meaning):
            found.append(index)
    return list(dict.fromkeys(found))


def _looks_swept(columns: ResultColumns) -> bool:
    """Whether the first column rises from row to row, as a load or a size would."""
    if len(columns.table.header) < 2 or not columns.table.header[0] or _numbers_repeats(columns, 0):
        return False
    values = columns.numbers.read(0).values if columns.is_numeric(0) else [None]
    is_round = all(each is not None and (2 * each).is_integer() for each in values)
    return is_round and all(old < new for old, new in pairwise(filter(None, values)))
