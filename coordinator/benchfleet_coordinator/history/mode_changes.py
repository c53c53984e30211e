"""Warns when a job starts new series because it was measured in another mode."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from benchfleet_coordinator.history.recording import FinishedJob
from benchfleet_coordinator.store.tables.history import Series
from benchfleet_shared.model.plan import Mode
from benchfleet_shared.text.quantities import plural

_MODES = select(Series.benchmark, Series.mode, Series.cell).where(
    Series.repository_id == bindparam("repository_id"),
    Series.branch == bindparam("branch"),
    Series.suite == bindparam("suite"),
    Series.hardware == bindparam("hardware"),
    col(Series.primary).is_(True),
)


def mode_change_caveats(
    session: Session, finished: FinishedJob, benchmarks: Collection[str]
) -> list[str]:
    """A caveat for each change of mode among the benchmarks that already have a history."""
    params = finished.run.model_dump(include={"repository_id", "branch", "suite"})
    rows = session.exec(_MODES, params=params | {"hardware": finished.hardware})
    earlier: defaultdict[str, set[Mode]] = defaultdict(set)
    for benchmark, mode, cell in rows:
        if benchmark in benchmarks and cell == finished.cell:
            earlier[benchmark].add(Mode(mode))
    changed: defaultdict[tuple[Mode, Mode], list[str]] = defaultdict(list)
    for benchmark, modes in sorted(earlier.items()):
        if (mode := finished.mode_of(benchmark)) not in modes:
            changed[min(modes), mode].append(benchmark)
    return [
        f"The mode changed from {old} to {new} for {plural(len(names), 'benchmark')}, such as "
        f"`{names[0]}`. Values from different modes cannot be compared, so the history marks the "
        "change and counts no step at it."
        for (old, new), names in changed.items()
    ]
