"""The formats by id. Each is a module with `READERS`, one for each of its layouts."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from benchfleet_shared.readers.reader import Reader

# In order of detection. A JUnit report may quote any output, and a libtest line may stand
# in Criterion's, so each comes before what it may contain.
HARNESSES = (
    "junit",
    "pytest-codspeed",
    "pytest-benchmark",
    "pyperf",
    "nvbench",
    "hyperfine",
    "asv",
    "jmh",
    "benchmarkdotnet",
    "vitest",
    "google-benchmark",
    "kernels",
    "catch2",
    "go",
    "criterion",
    "cargo",
    "benchmarkjs",
    "custom-json",
    "bmf",
)
GENERAL = ("table", "regex", "json")
FORMATS = HARNESSES + GENERAL


def readers_of(format_id: str) -> "tuple[Reader, ...]":
    package = "general" if format_id in GENERAL else "harnesses"
    module = import_module(f"{__package__}.{package}.{format_id.replace('-', '_')}")
    readers: tuple[Reader, ...] = module.READERS
    return readers
