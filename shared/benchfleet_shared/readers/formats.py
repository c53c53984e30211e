"""The formats by id. Each is a module with `READERS`, one for each of its layouts."""

from importlib import import_module

from benchfleet_shared.readers.reader import Reader

# In order of detection: those with the most distinctive content first.
HARNESSES = (
    "pytest-benchmark",
    "custom-json",
)
GENERAL = ()
FORMATS = HARNESSES + GENERAL


def readers_of(format_id: str) -> tuple[Reader, ...]:
    module = f"harnesses.{format_id.replace('-', '_')}"
    readers: tuple[Reader, ...] = import_module(f"{__package__}.{module}").READERS
    return readers
