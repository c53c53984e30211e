"""The ids of the formats. Each is a module whose `READERS` has a reader for each layout."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from benchfleet_shared.readers.reader import Reader

# In order of detection. A format comes before those that it may contain: a JUnit report may quote
# any output, and Criterion's output may have lines from libtest.
HARNESSES = (
    "junit",
    "pytest-codspeed",
    "pytest-benchmark",
    "pyperf",
    "nvbench",
    "nanobench",
    "hyperfine",
    "asv",
    "jmh",
    "benchmarkdotnet",
    "vitest",
    "google-benchmark",
    "llama-bench",
    "vllm",
    "trtexec",
    "torch-benchmark",
    "triton",
    "kernels",
    "catch2",
    "go",
    "divan",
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
