"""Finds the commit and the date that a file of results states. It knows fields, not formats."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from benchctl.history_files.dates import is_date
from benchfleet_shared.tables.headings import heading_key
from benchfleet_shared.text.read_errors import ReadError

# The likelier field comes first. `revision` and `hash` are absent: they may be a model's.
_COMMITS = (
    *("commit", "commitid", "commithash", "commitsha", "buildcommit"),
    *("gitcommit", "gitsha", "githash", "gitrevision", "headsha", "sha"),
)
_DATES = (
    *("measuredat", "datetime", "date", "timestamp", "testtime", "rundate", "starttime"),
    *("startedat", "createdat", "commitdate", "committime"),
)
_COMMIT_GROUPS = ("commit", "commitinfo", "git")
_GROUPS = frozenset({*_COMMIT_GROUPS, "context", "metadata", "commonmetadata", "meta", "info"})
_SHA = re.compile(r"([0-9a-f]{7,64})(?:[-+]dirty)?", re.IGNORECASE)
_DASH_BEFORE_TIME = re.compile(r"(?<=/\d\d)-(?=\d\d:)")
_SETTING = re.compile(r"^([A-Za-z][\w -]{0,20}):[ \t]+(\S.{0,99})$", re.MULTILINE)
_BUILD = re.compile(r"^build: ([0-9a-f]{7,40}) \(\d+\)", re.MULTILINE)
_BANNER = re.compile(r"^(\d.{9,40})\n(?:Running |Run on \()", re.MULTILINE)
_XML_TIME = re.compile(r'<testsuites?\s[^<>]{0,2000}?\btimestamp="([^"]+)"')


class Fact(NamedTuple):
    """A commit or a date as it is written, and where it was found."""

    text: str
    place: str


class Facts(NamedTuple):
    """What is stated about one run."""

    commit: Fact | None = None
    date: Fact | None = None


def as_sha(text: str) -> str | None:
    return match[1].lower() if (match := _SHA.fullmatch(text.strip())) else None


def is_fact_name(name: str) -> bool:
    return heading_key(name) in (*_COMMITS, *_DATES)


def facts_in_fields(fields: Mapping[str, Any]) -> Facts:
    """Looks in a JSON object, or in a row of a table."""
    found = list(_named_values(fields, ""))
    return Facts(_likeliest(found, _COMMITS, as_sha), _likeliest(found, _DATES, _as_date))


def facts_in_text(text: str) -> Facts:
    """Looks in lines such as `commit: 0a1b2c3`, and in what harnesses print around results."""
    found = [(heading_key(name), f"`{name}:` line", cell) for name, cell in _SETTING.findall(text)]
    found += [("buildcommit", "`build:` line", sha) for sha in _BUILD.findall(text)]
    found += [("date", "heading", date) for date in _BANNER.findall(text)]
    found += [("timestamp", "timestamp", date) for date in _XML_TIME.findall(text)]
    commits = {sha[:7] for key, _, cell in found if key in _COMMITS and (sha := as_sha(cell))}
    if len(commits) > 1:
        remedy = "put each commit's results in a file of its own"
        raise ReadError("", f"it names {len(commits)} commits", remedy)
    return Facts(_likeliest(found, _COMMITS, as_sha), _likeliest(found, _DATES, _as_date))


def _named_values(fields: Mapping[str, Any], path: str) -> Iterator[tuple[str, str, str]]:
    """Yields the key, the path and the text of each value that describes the whole run."""
    inner = []
    for name, value in fields.items():
        key = heading_key(name)
        if isinstance(value, str | int | float):
            yield key, f"{path}{name}", str(value)
        elif isinstance(value, dict) and key in _GROUPS:
            inner.append((value, f"{path}{name}."))
            if key in _COMMIT_GROUPS:
                ids = (each for each in ("id", "hash") if isinstance(value.get(each), str))
                yield from (("commit", f"{path}{name}.{each}", value[each]) for each in ids)
        elif key in ("benchmarks", "runs") and value and isinstance(value, list):
            # pyperf dates each run of each benchmark, and not the file. The first stands for all.
            first = value[0] if isinstance(value[0], dict) else {}
            nested = {k: v for k, v in first.items() if isinstance(v, dict | list)}
            inner.append((nested, f"{path}{name}[0]."))
    for group, group_path in inner:
        yield from _named_values(group, group_path)


def _likeliest(
    found: list[tuple[str, str, str]], keys: tuple[str, ...], parse: Callable[[str], str | None]
) -> Fact | None:
    candidates = sorted((each for each in found if each[0] in keys), key=lambda e: keys.index(e[0]))
    facts = (Fact(t, f"the file's {path}") for _, path, cell in candidates if (t := parse(cell)))
    return next(facts, None)


def _as_date(text: str) -> str | None:
    # Old versions of Google Benchmark write 2015/03/17-18:40:25.
    text = _DASH_BEFORE_TIME.sub(" ", text.strip())
    return text if is_date(text) else None
