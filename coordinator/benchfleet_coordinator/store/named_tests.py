"""Stores the tests of a history's entry, and finds those of a cell's previous point."""

import hashlib
import zlib
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy.dialects import postgresql, sqlite
from sqlmodel import Session, col, select

from benchfleet_coordinator.store.columns import digest
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.history import HistoryEntry
from benchfleet_coordinator.store.tables.named_tests import NameList, OutcomeList
from benchfleet_shared.model.named_tests import NamedTests


class PackedTests(NamedTuple):
    """Tests as they are stored. Packing them takes too long to do inside a transaction."""

    names_id: str
    names: bytes
    outcomes: bytes

    @classmethod
    def of(cls, tests: NamedTests) -> "PackedTests":
        pairs = sorted((name, outcome) for outcome, names in enumerate(tests) for name in names)
        lines = "\n".join(name.replace("\n", " ") for name, _ in pairs).encode()
        outcomes = bytes(outcome for _, outcome in pairs)
        return cls(hashlib.sha256(lines).hexdigest(), *map(zlib.compress, (lines, outcomes)))

    def unpacked(self) -> NamedTests:
        by_outcome: list[list[str]] = [[] for _ in NamedTests._fields]
        names = zlib.decompress(self.names).decode().split("\n")
        for name, outcome in zip(names, zlib.decompress(self.outcomes), strict=True):
            by_outcome[outcome].append(name)
        return NamedTests(*map(tuple, by_outcome))


class EarlierTests(NamedTuple):
    """The tests of an earlier run of a cell."""

    tests: PackedTests
    sha: str
    measured_at: datetime


def add(
    session: Session,
    run: Run,
    cell: Mapping[str, str],
    entry_id: str,
    measured_at: datetime,
    tests: PackedTests,
) -> None:
    if not session.exec(select(NameList.id).where(NameList.id == tests.names_id)).first():
        # Another cell may be storing the same names.
        is_sqlite = session.get_bind().dialect.name == "sqlite"
        insert = sqlite.insert(NameList) if is_sqlite else postgresql.insert(NameList)
        session.exec(insert.values(id=tests.names_id, names=tests.names).on_conflict_do_nothing())
    session.add(
        OutcomeList(
            entry_id=entry_id,
            cell_id=_cell_id(run, cell),
            depth=run.depth,
            measured_at=measured_at,
            names_id=tests.names_id,
            outcomes=tests.outcomes,
        )
    )


def of_point(
    session: Session, run: Run, cell: Mapping[str, str], measured_at: datetime
) -> EarlierTests | None:
    """The tests of the cell's point of that time, or else of the last before it that has some."""
    when = col(OutcomeList.measured_at)
    query = (
        select(OutcomeList, HistoryEntry.sha)
        .join(HistoryEntry)
        .where(OutcomeList.cell_id == _cell_id(run, cell), when <= measured_at)
        .where(col(OutcomeList.depth) <= run.depth, col(HistoryEntry.on_branch).is_not(False))
        .order_by(col(OutcomeList.depth).desc(), when.desc())
        .limit(1)
    )
    found = session.exec(query.where(when == measured_at)).first() or session.exec(query).first()
    if not found:
        return None
    row, sha = found
    names = session.get_one(NameList, row.names_id).names
    return EarlierTests(PackedTests(row.names_id, names, row.outcomes), sha, row.measured_at)


def _cell_id(run: Run, cell: Mapping[str, str]) -> str:
    return digest([run.repository_id, run.branch, run.suite, dict(cell)])
