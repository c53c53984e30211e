"""Durations, percentages and sizes as people type and read them."""

import re

from benchfleet_shared.errors import InputError

_NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(rf"{_NUMBER}\s*(ms|[smhd])\s*")
_MAX_PERCENT = 10**12
_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4, "p": 5}
_SCALES: dict[str, list[tuple[float, str]]] = {
    "s": [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")],
    "bytes": [(1 << 40, "TiB"), (1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB"), (1, "B")],
    "bytes/s": [(1e9, "GB/s"), (1e6, "MB/s"), (1e3, "kB/s"), (1, "B/s")],
    "ops/s": [(1e9, "Gops/s"), (1e6, "Mops/s"), (1e3, "kops/s"), (1, "ops/s")],
}


def parse_duration(text: str) -> float:
    """Seconds in `90s`, `10m` or `1h30m`."""
    cleaned = text.strip().lower()
    seconds = sum(float(n) * _SECONDS[unit] for n, unit in _DURATION_PART.findall(cleaned))
    if not cleaned or _DURATION_PART.sub("", cleaned):
        raise InputError(f"{text!r} is not a duration; give it a unit, as in 90s, 10m or 1h30m")
    if not 0 < seconds <= 10 * 365 * 86400:
        raise InputError(f"{text!r} is not a duration above 0 and up to ten years; give one")
    return seconds


def parse_percent(text: str) -> float:
    """The fraction in `2.5%`. The sign is required: a bare 0.2 could mean 0.2% or 20%."""
    match = re.fullmatch(rf"{_NUMBER}\s*%", text.strip())
    if not match:
        raise InputError(f"{text!r} is not a percentage; write it with its sign, as in 2% or 0.5%")
    if float(match[1]) > _MAX_PERCENT:
        raise InputError("this percentage is too large; give one such as 2% or 50%")
    return float(match[1]) / 100


def parse_size(text: str) -> int:
    """Bytes in `512KiB` or `80GB`. kB, MB, GB and so on are decimal; the others are binary."""
    match = re.fullmatch(rf"{_NUMBER}\s*([kmgtp]?)(i?b|)", text.strip().lower())
    if not match:
        raise InputError(f"{text!r} is not a size; write it as in 512KiB, 32MiB or 1GiB")
    return int(float(match[1]) * (1000 if match[3] == "b" else 1024) ** _POWERS[match[2]])


def format_duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f}".removesuffix(".0") + "s"
    minutes, secs = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "m"), (secs, "s")]
    first = next(index for index, (amount, _) in enumerate(parts) if amount)
    return "".join(f"{amount}{unit}" for amount, unit in parts[first : first + 2] if amount)


def format_percent(fraction: float, *, signed: bool = False) -> str:
    """`2%`, `0.35%`; signed ones keep their decimal, so that a column lines up."""
    # What rounds to zero is shown as zero is, and never as -0.00%.
    percent = fraction * 100 if round(fraction * 100, 2) else 0.0
    digits = 2 if 0 < abs(percent) < 1 else 1 if abs(percent) < 100 else 0
    if signed:
        return f"{percent:+.{digits}f}%"
    return f"{round(percent, digits):,.12g}%"


def format_value(value: float, unit: str) -> str:
    """Four significant digits, in the multiple of `unit` that suits the value."""
    if scales := _SCALES.get(unit):
        fitting = (scale for scale in scales if abs(value) >= scale[0])
        smallest = scales[-1] if value else next(scale for scale in scales if scale[0] == 1)
        factor, unit = next(fitting, smallest)
        value /= factor
    number = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:z.4g}"
    # A pass rate of 99.998% is not 100%.
    if unit == "%" and number == "100" and value < 100:
        longer = (f"{value:.{digits}g}" for digits in range(5, 18))
        number = next(each for each in longer if each != "100")
    return f"{number} {unit}".rstrip()


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
