"""Decides at which commit and time a run was measured, and says how that is known."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple

from benchctl.history_files.dates import read_date
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.path_facts import commit_in_path, date_in_path
from benchctl.history_files.records import UNDATED, ImportedValue
from benchctl.history_files.stated_facts import Fact, Facts, as_sha
from benchfleet_shared.errors import InputError
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.text.read_errors import ReadError, quote


class Origin(NamedTuple):
    """A run's commit and time, and where each was found. Its place is empty if it was not."""

    commit: str
    nanoseconds: int
    commit_place: str
    date_place: str


def check_flags(options: ImportOptions) -> None:
    if options.day_first and options.month_first:
        raise InputError("--day-first and --month-first contradict each other; give one of them")
    if options.commit is not None and not as_sha(options.commit):
        raise InputError(
            f"--commit is {quote(options.commit)}; give a SHA of at least 7 digits,"
            " as `git rev-parse` prints it"
        )
    if options.date is not None:
        try:
            read_date(options.date, "--date", options)
        except ReadError as error:
            raise InputError(str(error)) from error


def find_origin(stated: Facts, source: str, options: ImportOptions) -> Origin:
    """A flag comes first, then the file, then its path."""
    flags = _flags(options)
    commit = flags.commit or stated.commit or commit_in_path(source)
    date = flags.date or stated.date or date_in_path(source)
    if not (commit or date):
        problem = "neither the file nor its path has a commit or a date"
        raise ReadError("", problem, "give --commit SHA, --date 2024-01-31, or both")
    return Origin(
        commit.text if commit else "",
        read_date(*date, options) if date else UNDATED,
        commit.place if commit else "",
        date.place if date else "",
    )


def check_flags_fit(commits: int, dates: int, options: ImportOptions) -> None:
    """Refuses a flag that would replace several commits or dates of one file."""
    for name, flag, count in (("commit", options.commit, commits), ("date", options.date, dates)):
        if flag and count > 1:
            problem = f"--{name} would replace the {plural(count, name)} that it has"
            raise ReadError("", problem, f"leave out --{name}, or split the file")


def with_flags(
    values: list[ImportedValue], options: ImportOptions, notes: list[str]
) -> list[ImportedValue]:
    """Applies --commit and --date to the values of a file that has its own dates."""
    commit, date = _flags(options)
    if not (commit or date):
        return values
    commits = {each.context.commit for each in values} - {""}
    check_flags_fit(len(commits), len({each.context.nanoseconds for each in values}), options)
    contexts = {each.context: each.context for each in values}
    if commit:
        notes.append("The commit is from --commit.")
        contexts = {old: e._replace(commit=commit.text, subject="") for old, e in contexts.items()}
    if date:
        notes.append("The date is from --date.")
        time = read_date(*date, options)
        contexts = {old: each._replace(nanoseconds=time) for old, each in contexts.items()}
    return [each._replace(context=contexts[each.context]) for each in values]


def describe_origins(format_id: str, sources: Collection[str], origins: Collection[Origin]) -> str:
    """Returns a note for files of one format whose commits and dates were found in one way."""
    first = next(iter(origins))
    commits = {each.commit for each in origins}
    times = {each.nanoseconds for each in origins}
    files = next(iter(sources)) if len(sources) == 1 else plural(len(sources), "file")
    commit = f"commit {first.commit[:10]}" if len(commits) == 1 else plural(len(commits), "commit")
    time = datetime.fromtimestamp(first.nanoseconds // 10**9, UTC)
    date = f"date {time:%Y-%m-%d %H:%M} UTC" if len(times) == 1 else plural(len(times), "date")
    if not first.commit:
        commit = "no commit, so it goes where the branch was on that date (--commit gives one)"
    parts = (
        f"{commit} from {first.commit_place}" if first.commit else commit,
        f"{date} from {first.date_place}"
        if first.date_place
        else "date from the commit itself, which the coordinator looks up",
    )
    return f"Read {files} as {format_id}: {'; '.join(parts if first.commit else parts[::-1])}."


def _flags(options: ImportOptions) -> Facts:
    sha = as_sha(options.commit or "")
    return Facts(
        Fact(sha, "--commit") if sha else None,
        Fact(options.date, "--date") if options.date else None,
    )
