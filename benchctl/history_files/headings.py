"""Tells from its heading what a column of a dated table is for."""

import re
from enum import StrEnum

from benchfleet_shared.tables.headings import heading_key


class ColumnRole(StrEnum):
    """What a column of a dated table holds."""

    DATE = "date"
    NAME = "name"
    COMMIT = "commit"
    SUBJECT = "commit's subject"
    BRANCH = "branch"
    SUITE = "suite"
    HARDWARE = "hardware"
    VARIANT = "variant"
    METRIC = "metric"
    UNIT = "unit"
    BETTER = "direction"
    STATUS = "status"


# The likelier heading comes first.
_HEADINGS = {
    ColumnRole.DATE: "measuredat timestamp datetime date rundate time ts when day"
    " created createdat started startedat starttime epoch commitdate committime committimestamp",
    ColumnRole.NAME: "benchmark benchmarkname name bench test testname case workload",
    ColumnRole.COMMIT: "commit commitid commitsha commithash sha gitsha gitcommit githash"
    " headsha hash revision rev",
    ColumnRole.SUBJECT: "subject commitsubject commitmessage message",
    ColumnRole.BRANCH: "branch gitbranch",
    ColumnRole.SUITE: "suite",
    ColumnRole.HARDWARE: "hardware",
    ColumnRole.VARIANT: "variant",
    ColumnRole.METRIC: "metric measure",
    ColumnRole.UNIT: "unit units timeunit",
    ColumnRole.BETTER: "better direction",
    ColumnRole.STATUS: "status outcome",
}
_GROUP = re.compile(
    r"(?:versions|environment|env|machine|machine_info|system)\.(.+)", re.IGNORECASE
)
_PROCESSORS = frozenset({"cpu", "cpumodel", "gpu", "gpumodel", "gpuname"})
_MACHINE = frozenset({"host", "hostname", "machine", "runner", "os", "driver", "compiler"})
_SOFTWARE = frozenset({"python", "cuda", "driver", "release", "tag"})
_INCIDENTAL = frozenset(
    {"index", "id", "uuid", "run", "runid", "runnumber", "build", "buildid", "buildnumber", "job"}
    | {"jobid", "pr", "round", "rounds", "iteration", "iterations", "rep", "repeat", "repetition"}
    | {"sample", "trial", "seed", "url", "link", "author", "user", "note", "notes", "comment"}
    | {"comments", "remarks", "description", "range", "extra", "unnamed0", "attempt", "pid"}
)
_REPEATS = frozenset(
    {"run", "runid", "runnumber", "build", "buildid", "buildnumber", "round", "iteration", "rep"}
    | {"repeat", "repetition", "sample", "trial", "seed", "attempt"}
)
_TOTALS = frozenset({"total", "totals", "subtotal", "grandtotal"})
_PARAMETERS = frozenset({"n", "size", "threads", "workers", "batch", "batchsize", "length"})


def columns_for(role: ColumnRole, names: list[str]) -> list[str]:
    """Returns the columns whose headings suggest `role`, with the likeliest first."""
    return [name for word in _HEADINGS[role].split() for name in names if heading_key(name) == word]


def environment_key(name: str) -> str:
    """Returns the name under which a column is stored: `onnx` for `versions.onnx`."""
    return match[1] if (match := _GROUP.fullmatch(name)) else name


def is_software(name: str) -> bool:
    """Whether a column holds versions, which are not results although 3.11 looks like one."""
    return (
        bool(_GROUP.fullmatch(name)) or "version" in name.lower() or heading_key(name) in _SOFTWARE
    )


def is_environment(name: str) -> bool:
    return is_software(name) or heading_key(name) in _MACHINE


def is_processor(name: str) -> bool:
    return heading_key(name) in _PROCESSORS


def is_incidental(name: str) -> bool:
    """Whether a column only says who ran a row or in which repetition, and so is not read."""
    return heading_key(name) in _INCIDENTAL or name.lower().startswith("commit.")


def numbers_repeats(name: str) -> bool:
    return heading_key(name) in _REPEATS


def is_total(cell: str) -> bool:
    return heading_key(cell) in _TOTALS


def is_parameter(name: str) -> bool:
    return heading_key(name) in _PARAMETERS
