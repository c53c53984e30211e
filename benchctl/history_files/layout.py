"""Which column of a dated table holds what: as the options say, else by heading and by looks."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchctl.csv_files.spreadsheet import Sheet
from benchctl.history_files.dates import is_clock, is_date
from benchctl.history_files.headings import Role, headed, is_incidental, is_processor, is_software
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.values import is_number, is_numeric
from benchfleet_shared.errors import InputError
from benchfleet_shared.readers.general.columns import find_column
from benchfleet_shared.readers.numbers import MISSING
from benchfleet_shared.text.suggest import did_you_mean

_MAY_BE_DIGITS = (Role.NAME, Role.COMMIT, Role.BRANCH, Role.SUITE, Role.VARIANT, Role.STATUS)


@dataclass(frozen=True)
class Layout:
    date: str
    clock: str | None
    """A column of its own for the time of day."""
    roles: dict[Role, list[str]]
    values: list[str]
    others: list[str]
    """Text that no heading explains."""
    unread: list[str]


def find_layout(sheet: Sheet, options: ImportOptions) -> Layout:
    values = [_named(sheet, name, "--value-column") for name in options.value_columns]
    roles: dict[Role, list[str]] = {role: [] for role in Role if role is not Role.DATE}
    roles[Role.NAME] = [_named(sheet, name, "--name-column") for name in options.name_columns]
    if options.variant_column:
        roles[Role.VARIANT] = [_named(sheet, options.variant_column, "--variant-column")]
    chosen = {*values, *roles[Role.NAME], *roles[Role.VARIANT]}
    free = [name for name, cells in sheet.columns.items() if name not in chosen and _filled(cells)]

    dated = [name for name in free if _is_dated(sheet.columns[name], name)]
    date = _date_column(sheet, dated, options)
    clocks = [name for name in free if all(map(is_clock, _filled(sheet.columns[name])))]
    has_time = any(":" in cell for cell in sheet.columns[date])
    clock = next(iter([] if has_time else headed(Role.DATE, clocks)), None)
    unread = [name for name in dated + clocks if name not in (date, clock)]
    free = [name for name in free if name not in (date, *dated, *clocks)]

    numeric = {name for name in free if is_numeric(sheet.columns[name]) and not is_software(name)}
    for role, columns in roles.items():
        eligible = free if role in _MAY_BE_DIGITS else [n for n in free if n not in numeric]
        columns += [] if columns else headed(role, eligible)[:1]
    if not roles[Role.HARDWARE]:
        roles[Role.HARDWARE] = sorted(n for n in free if is_processor(n) and n not in numeric)
    free = [name for name in free if not any(name in columns for columns in roles.values())]
    unread += [name for name in free if is_incidental(name) or (values and name in numeric)]
    free = [name for name in free if name not in unread]
    if not (values := list(dict.fromkeys(values)) or [name for name in free if name in numeric]):
        raise InputError(
            f"{sheet.source}: no column holds numbers, among {_listed(list(sheet.columns))};"
            " name one with --value-column"
        )
    return Layout(date, clock, roles, values, [n for n in free if n not in numeric], unread)


def _named(sheet: Sheet, wanted: str, flag: str) -> str:
    names = list(sheet.columns)
    if (index := find_column(names, wanted)) is None:
        remedy = did_you_mean(wanted, names)
        raise InputError(f"{sheet.source}: {flag} is {wanted!r}, but no column is; {remedy}")
    return names[index]


def _filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell.strip().lower() not in MISSING]


def _is_dated(cells: Sequence[str], name: str) -> bool:
    """Large numbers are times since 1970 only under a heading that says so."""
    filled = _filled(cells)
    dates = list(filter(is_date, filled))
    is_evident = bool(headed(Role.DATE, [name])) or not all(map(is_number, dates))
    return 2 * len(dates) >= len(filled) and is_evident


def _date_column(sheet: Sheet, dated: list[str], options: ImportOptions) -> str:
    if options.date_column:
        return _named(sheet, options.date_column, "--date-column")
    if likely := headed(Role.DATE, dated) or (dated if len(dated) == 1 else []):
        return likely[0]
    if dated:
        problem = f"{_listed(dated)} all hold dates"
    elif plain := headed(Role.DATE, [name for name in sheet.columns if "date" in name.lower()]):
        return plain[0]  # Reading it shows which cell is at fault.
    else:
        problem = f"no column holds dates such as 2024-01-31, among {_listed(list(sheet.columns))}"
    raise InputError(f"{sheet.source}: {problem}; name one with --date-column")


def _listed(names: list[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:12]) + (", …" if len(names) > 12 else "")
