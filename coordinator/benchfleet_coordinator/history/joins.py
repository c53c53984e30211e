"""Joins the series of one benchmark that follow each other on other hardware or in another mode.

Series that overlap are from machines that work side by side, and stay apart.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlmodel import Session

from benchfleet_coordinator.history.importing import IMPORTED
from benchfleet_coordinator.store import series
from benchfleet_coordinator.store.tables.history import Series


class Extent(NamedTuple):
    """The places of a series' first and last points, as `series.place_of` gives them."""

    first: str
    last: str


Chain = list[tuple[Series, str]]
"""The series of a trend, oldest first, each with the place where it begins."""


def extent_of(session: Session, ids: Collection[str]) -> Extent | None:
    """The extent of these series taken together; None if they have no points."""
    places = [place for each in ids for place in series.end_places(session, each)]
    return Extent(min(places), max(places)) if places else None


def chains(extents: Mapping[str, Extent]) -> list[list[str]]:
    """Groups series by the trend that they form, each oldest first.

    A series continues the one that ended last before it began.
    """
    found: list[list[str]] = []
    for series_id in sorted(extents, key=lambda each: (extents[each], each)):
        ended = [each for each in found if extents[each[-1]].last < extents[series_id].first]
        if ended:
            max(ended, key=lambda each: extents[each[-1]].last).append(series_id)
        else:
            found.append([series_id])
    return found


def chain_up_to(session: Session, row: Series) -> Chain:
    """The series that `row` continues, and then itself."""
    chain = chain_of(session, row)
    return chain[: [each.id for each, _ in chain].index(row.id) + 1]


def chain_of(session: Session, row: Series) -> Chain:
    """All the series of the trend that `row` is part of."""
    alike = {each.id: each for each in series.on_any_hardware(session, row)}
    if len(alike) < 2:
        return [(row, "")]
    ends = ((each, extent_of(session, series.with_predecessors(session, each))) for each in alike)
    extents = {series_id: extent for series_id, extent in ends if extent}
    chain = next((each for each in chains(extents) if row.id in each), None)
    if chain is None:
        return [(row, "")]
    return [(alike[each], extents[each].first) for each in chain]


def continued_by(session: Session, series_id: str) -> str:
    """The series that takes over from this one, or "". Unlike a list, this never lags."""
    ids = [each.id for each, _ in chain_of(session, session.get_one(Series, series_id))]
    return [*ids, ""][ids.index(series_id) + 1]


def note(old: Series, new: Series) -> str:
    if old.hardware == IMPORTED:
        change = f"Imported points end here; later ones are from {new.hardware}"
    elif old.hardware != new.hardware:
        change = f"The hardware went from {old.hardware} to {new.hardware}"
    else:
        change = f"The mode went from {old.mode} to {new.mode}"
    return f"{change}. Values on the two sides cannot be compared."
