"""Parses dates as programs and spreadsheets write them. It never guesses day and month order."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from typing import NamedTuple

from benchctl.history_files.options import ImportOptions
from benchfleet_shared.tables.numbers import without_apostrophe
from benchfleet_shared.tables.table import Table

_SECOND = 10**9
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS = range(1970, 2200)
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
)
_ONLY_CLOCK = re.compile(_CLOCK, re.IGNORECASE)
_PARTS = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>[^:]+?)"
    rf"(?:(?:,? (?:at )?|[t_]){_CLOCK}(?P<late_year>(?: utc| gmt)? \d{{4}})?)?"
    r" ?(?:z|utc|gmt)?(?P<offset>[+-]\d\d?(?::?\d\d)?)?(?: utc)?",
    re.IGNORECASE,
)
_SMALL_NUMBER = re.compile(r"-?\d{1,7}(\.\d+)?(e[-+]?\d+)?")
"""Most cells that are no date, which would be slow to try in every form."""
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:[T_ -]?(\d\d)(\d\d)(\d\d)(.*))?")
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_SPELT = [f"{order} {year}" for order in ("%d %b", "%b %d") for year in ("%Y", "%y")] + ["%Y %b %d"]
_WRITE_ISO = "write a date as in 2024-01-31 or 2024-01-31T09:30:00+01:00"


class _ParsedDate(NamedTuple):
    """Nanoseconds since 1970 for each order of day and month; None if that order is invalid."""

    day_first: int | None
    month_first: int | None
    may_be_year_first: bool = False


def is_date(cell: str) -> bool:
    """Whether a cell is a date, or a number that can be a Unix time."""
    return not _SMALL_NUMBER.fullmatch(cell) and _parse(cell) is not None


def is_time_of_day(cell: str) -> bool:
    return _ONLY_CLOCK.fullmatch(cell.strip()) is not None


def from_epoch(number: Decimal) -> int | None:
    """Converts a Unix time in s, ms, µs or ns to ns. Only one of the units gives a likely year."""
    scaled = (int(number * scale) for scale in (10**9, 10**6, 10**3, 1))
    return next((each for each in scaled if 3e8 < each / _SECOND < 7e9), None)


def read_dates(table: Table, name: str, options: ImportOptions, notes: list[str]) -> list[int]:
    """Reads a column as nanoseconds since 1970. A time without a time zone is UTC."""
    dates = table.parse(name, _require_date)
    day_first = _is_day_first(dates, options)
    if day_first is not None and any(each.day_first != each.month_first for each in dates):
        notes.append(f"Dates are read {'day' if day_first else 'month'} first.")
    return table.parse(name, partial(_in_order, day_first=day_first))


def read_date(text: str, name: str, options: ImportOptions) -> int:
    """Reads one date as nanoseconds since 1970. An error calls it `name`."""
    return read_dates(Table([name], [[text]], lambda _: ""), name, options, [])[0]


def forget_dates() -> None:
    """Empties the cache of dates.

    Its entries lie among a table's cells in memory, and would keep that from being freed with them.
    """
    _parse.cache_clear()


def _is_day_first(dates: Sequence[_ParsedDate], options: ImportOptions) -> bool | None:
    if options.day_first or options.month_first:
        return options.day_first
    days = sum(each.month_first is None for each in dates)
    months = sum(each.day_first is None for each in dates)
    if days + months == 0 or all(each.may_be_year_first for each in dates):
        return None
    return days > months


def _require_date(cell: str) -> _ParsedDate:
    if parsed := _parse(cell):
        return parsed
    raise ValueError(_WRITE_ISO if cell.strip() else "give a date to every row that has a value")


def _in_order(cell: str, day_first: bool | None) -> int:
    parsed = _require_date(cell)
    if day_first is None and parsed.may_be_year_first:
        raise ValueError("the year may come first or last: write it in full, or add --day-first")
    if day_first is None and parsed.day_first != parsed.month_first:
        raise ValueError("the day or the month may come first: add --day-first or --month-first")
    if (nanoseconds := parsed.day_first if day_first else parsed.month_first) is None:
        order = "day" if day_first else "month"
        raise ValueError(f"dates here are read {order} first: write them all in one order")
    return nanoseconds


@lru_cache(maxsize=1 << 16)
def _parse(cell: str) -> _ParsedDate | None:
    text = " ".join(without_apostrophe(cell[:100]).split())
    if match := _COMPACT.fullmatch(text):
        written = match.expand(r"\1-\2-\3 \4:\5:\6\7" if match[4] else r"\1-\2-\3")
        if parsed := _parse_written(written):
            return parsed
    if re.fullmatch(r"\d{9,19}(?:\.\d+)?", text):
        since = from_epoch(Decimal(text))
        return None if since is None else _ParsedDate(since, since)
    return _parse_written(text)


def _parse_written(text: str) -> _ParsedDate | None:
    parts = _PARTS.fullmatch(text)
    if not parts or (time_of_day := _time_of_day(parts)) is None:
        return None
    # With no time of day, the -02 of 2024-01-02 is not a time zone offset.
    day = parts["day"] + (parts["late_year"] or "")[-5:] if parts["hour"] else text
    at = partial(_nanoseconds, time_of_day)
    if match := _YEAR_LAST.fullmatch(day):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        is_short = year < 100
        if is_short:
            year += 2000 if year < 70 else 1900
        parsed = _ParsedDate(
            at(year, second, first), at(year, first, second), is_short and first > 12
        )
    elif match := _YEAR_FIRST.fullmatch(day):
        since = at(int(match[1]), int(match[3]), int(match[4]))
        parsed = _ParsedDate(since, since)
    elif spelt := _parse_month_name(day):
        since = at(spelt.year, spelt.month, spelt.day)
        parsed = _ParsedDate(since, since)
    else:
        return None
    return None if parsed[:2] == (None, None) else parsed


def _parse_month_name(day: str) -> date | None:
    """Parses a date whose month is an English word."""
    words = re.findall(r"\d+|[a-z]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", day.lower()))
    if len(words) == 3:
        short = " ".join(word[:3] if word.isalpha() else word for word in words)
        for pattern in _SPELT:
            with suppress(ValueError):
                return datetime.strptime(short, pattern).replace(tzinfo=UTC)
    return None


def _time_of_day(parts: re.Match[str]) -> int | None:
    """Returns the nanoseconds after midnight in UTC, or None if the time is invalid."""
    if not parts["hour"]:
        return 0
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if hour > (12 if parts["half"] else 23) or minute > 59 or second > 60:
        return None
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"] in "pP" else 0)
    if offset := (parts["offset"] or "").replace(":", ""):
        hours, minutes = divmod(int(offset[1:]), 100) if len(offset) > 3 else (int(offset[1:]), 0)
        minute -= (hours * 60 + minutes) * (1 if offset[0] == "+" else -1)
    fraction = int((parts["fraction"] or "").ljust(9, "0")[:9])
    return (hour * 3600 + minute * 60 + second) * _SECOND + fraction


def _nanoseconds(time_of_day: int, year: int, month: int, day: int) -> int | None:
    try:
        since = datetime(year, month, day, tzinfo=UTC) - _EPOCH
    except ValueError:
        return None
    return since // timedelta(seconds=1) * _SECOND + time_of_day if year in _YEARS else None
