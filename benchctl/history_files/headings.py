"""What a column of a dated table is for, as far as its heading tells."""

import re
from enum import StrEnum

from benchfleet_shared.readers.general.headers import folded


class Role(StrEnum):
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
    Role.DATE: "measuredat timestamp datetime date rundate time ts when day created createdat"
    " started startedat starttime epoch commitdate committime committimestamp",
    Role.NAME: "benchmark benchmarkname name bench test testname case workload",
    Role.COMMIT: "commit commitid commitsha commithash sha gitsha gitcommit githash headsha hash"
    " revision rev",
    Role.SUBJECT: "subject commitsubject commitmessage message",
    Role.BRANCH: "branch gitbranch",
    Role.SUITE: "suite",
    Role.HARDWARE: "hardware",
    Role.VARIANT: "variant",
    Role.METRIC: "metric measure",
    Role.UNIT: "unit units timeunit",
    Role.BETTER: "better direction",
    Role.STATUS: "status outcome",
}
_GROUP = re.compile(
    r"(?:versions|environment|env|machine|machine_info|system)\.(.+)", re.IGNORECASE
)
_PROCESSORS = frozenset({"cpu", "cpumodel", "gpu", "gpumodel", "gpuname"})
_SURROUNDINGS = frozenset({"host", "hostname", "machine", "runner", "os", "driver", "compiler"})
_SOFTWARE = frozenset({"python", "cuda", "driver", "release", "tag"})
_INCIDENTAL = frozenset(
    {"index", "id", "uuid", "run", "runid", "runnumber", "build", "buildid", "buildnumber", "job"}
    | {"jobid", "pr", "round", "rounds", "iteration", "iterations", "rep", "repeat", "repetition"}
    | {"sample", "trial", "seed", "url", "link", "author", "user", "note", "notes", "comment"}
    | {"comments", "remarks", "description", "range", "extra", "unnamed0", "attempt", "pid"}
)
_PARAMETERS = frozenset({"n", "size", "threads", "workers", "batch", "batchsize", "length"})


def headed(role: Role, names: list[str]) -> list[str]:
    """The columns whose headings suggest `role`, the likeliest first."""
    return [name for word in _HEADINGS[role].split() for name in names if folded(name) == word]


def environment_key(name: str) -> str:
    """`versions.onnx` is kept as `onnx`."""
    return match[1] if (match := _GROUP.fullmatch(name)) else name


def is_software(name: str) -> bool:
    """Such a column holds no results, however much 3.11 looks like one."""
    return bool(_GROUP.fullmatch(name)) or "version" in name.lower() or folded(name) in _SOFTWARE


def is_environment(name: str) -> bool:
    return is_software(name) or folded(name) in _SURROUNDINGS


def is_processor(name: str) -> bool:
    return folded(name) in _PROCESSORS


def is_incidental(name: str) -> bool:
    """It says in which repetition or by whom a row was measured, not what or how it did."""
    return folded(name) in _INCIDENTAL or name.lower().startswith("commit.")


def is_parameter(name: str) -> bool:
    return folded(name) in _PARAMETERS
