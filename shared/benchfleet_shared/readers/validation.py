"""Checks a reader's options without any output, so that a suite file's errors show early."""

from collections import Counter
from difflib import get_close_matches

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.readers.formats import FORMATS, GENERAL
from benchfleet_shared.text.read_errors import quote

_FOR_FORMATS = {
    "pattern": ("regex",),
    "rows": ("json",),
    "name": GENERAL,
    "metrics": GENERAL,
    "unit": (*GENERAL, "triton"),
    "decimal": GENERAL,
}


def check_format(format_id: str) -> str:
    if format_id in FORMATS:
        return format_id
    word = format_id.lower()
    aliases = dict.fromkeys(("csv", "tsv", "markdown", "text"), "table") | {"jsonl": "json"}
    close = [aliases[word]] if word in aliases else sorted(f for f in FORMATS if f.startswith(word))
    close = close or get_close_matches(word, FORMATS, 1)
    remedy = f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(sorted(FORMATS))}"
    raise ValueError(f"there is no format {quote(format_id)}; {remedy}")


def implied_format(options: ReaderOptions) -> str | None:
    return options.format or ("regex" if options.pattern else "json" if options.rows else None)


def wants_general_reader(options: ReaderOptions) -> bool:
    """Whether an option is set that only `table`, `regex` or `json` understands."""
    return any(getattr(options, key) for key in _FOR_FORMATS)


def check_options(options: ReaderOptions) -> None:
    """Raises a ValueError whose one line says what to change."""
    format_id = implied_format(options)
    if format_id:
        check_format(format_id)
        for key, formats in _FOR_FORMATS.items():
            if getattr(options, key) and format_id not in formats:
                raise ValueError(
                    f"`{key}` does not apply to the format {format_id}; "
                    f"remove it, or use {' or '.join(formats)}"
                )
    names = Counter(metric.name or metric.value for metric in options.metrics)
    for name, uses in names.items():
        if uses > 1:
            raise ValueError(f"two metrics are named {quote(name)}; give each a name of its own")
    if format_id in ("regex", "json"):
        _check_expressions(format_id, options)


def _check_expressions(format_id: str, options: ReaderOptions) -> None:
    from benchfleet_shared.readers.general.expressions import compile_path, compile_pattern
    from benchfleet_shared.tables.headings import find_column

    chosen = options.chosen_columns
    if format_id == "json":
        for expression in filter(None, [options.rows, *chosen]):
            compile_path(expression)
        return
    if not options.pattern:
        raise ValueError(r"the format regex needs a `pattern`, as in (?P<name>\w+): (?P<value>.+)")
    groups = list(compile_pattern(options.pattern).groupindex)
    for group in chosen:
        if find_column(groups, group) is None:
            raise ValueError(f"the pattern has no group {quote(group)}; it has {', '.join(groups)}")
