"""Finds the files of results among paths that may be folders."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchctl.history_files.asv_files import BENCHMARKS, MACHINE, holds_no_results
from benchfleet_shared.errors import InputError
from benchfleet_shared.text.quantities import plural

_OTHER_NAMES = ("readme", "license")
_OTHER_ENDINGS = (".html", ".css", ".png", ".svg", ".jpg", ".pdf", ".ico", ".py", ".sh")
_MAX_LISTED = 3


class FoundFiles(NamedTuple):
    """The files to read, and notes on those that are left out. A note has no full stop."""

    files: list[str]
    notes: list[str]


def find_result_files(paths: Sequence[str]) -> FoundFiles:
    """Replaces each folder with its files, and leaves out those that are known to hold no results.

    A path that is no folder need not exist, so `-` is passed on.
    """
    files: dict[str, str] = {}
    skipped: dict[str, str] = {}
    for given in paths:
        found = _files_in(given) if Path(given).is_dir() else [(given, True)]
        for file, is_wanted in found:
            kept = files if is_wanted and not holds_no_results(Path(file)) else skipped
            kept.setdefault(os.path.realpath(file), file)
    left_out = [file for real, file in skipped.items() if real not in files]
    listed = ", ".join(left_out[:_MAX_LISTED]) + (", …" if len(left_out) > _MAX_LISTED else "")
    if not files:
        problem = f"there are no results in {listed or ', '.join(paths)}"
        raise InputError(f"{problem}; give files of results, or a folder that has some")
    note = f"skipped {plural(len(left_out), 'file')} with no results: {listed}"
    return FoundFiles(list(files.values()), [note] if left_out else [])


def _files_in(folder: str) -> Iterator[tuple[str, bool]]:
    """Yields each file that is not hidden, and whether it may hold results."""
    for parent, folders, names in os.walk(folder, onerror=_refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        is_asv = MACHINE in names or (
            BENCHMARKS in names and any(Path(parent, each, MACHINE).exists() for each in folders)
        )
        for name in sorted(name for name in names if not name.startswith(".")):
            lower = name.lower()
            is_other = lower.startswith(_OTHER_NAMES) or lower.endswith(_OTHER_ENDINGS)
            yield str(Path(parent, name)), lower.endswith(".json") if is_asv else not is_other


def _refuse(error: OSError) -> None:
    raise InputError(f"cannot read {error.filename}: {error.strerror}; check the path") from error
