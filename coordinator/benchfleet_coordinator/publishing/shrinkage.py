"""The check that a publication does not delete most of what its files hold."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from benchfleet_shared.errors import InputError
from benchfleet_shared.text.quantities import plural

# A short file may well halve, and holds no history.
_LEAST_LOST_LINES, _LEAST_LOST_BYTES = 20, 1024


class Size(NamedTuple):
    """How much a file holds. A binary file has no lines."""

    lines: int
    bytes: int


def size_of(content: bytes) -> Size:
    return Size(0 if b"\0" in content else content.count(b"\n"), len(content))


def refuse_shrinkage(branch: str, changes: Mapping[str, tuple[Size, Size]]) -> None:
    """Raise if one file, or all together, would lose over half. Each has its old and new size."""
    shrunk = [path for path, sizes in changes.items() if _loss([sizes])]
    paths = shrunk or list(changes)
    if not (loss := _loss([changes[path] for path in paths])) and not shrunk:
        return
    worst = max(paths, key=lambda path: changes[path][0].bytes - changes[path][1].bytes)
    others = f" and {plural(len(paths) - 1, 'other file')}" if len(paths) > 1 else ""
    raise InputError(
        f"publishing would delete {loss or 'most'} of {worst!r}{others} on {branch!r}, so nothing "
        "was pushed; make the suite keep the old content, or set `allow-shrink: true` under "
        "`publish`, and submit a new run"
    )


def _loss(changes: Collection[tuple[Size, Size]]) -> str | None:
    """Describe what the files lose together, if that is most of their lines or bytes."""
    for unit, least in (("lines", _LEAST_LOST_LINES), ("bytes", _LEAST_LOST_BYTES)):
        before = sum(getattr(old, unit) for old, _ in changes)
        lost = before - sum(getattr(new, unit) for _, new in changes)
        if lost >= least and lost > before / 2:
            return f"{lost:,} of the {before:,} {unit}"
    return None
