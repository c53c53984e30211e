"""Agent features that were added after the first release.

An agent declares its features, and a plan names those that it needs. An older agent would ignore a
field that it does not know, so it is never given such a plan.
"""

from enum import StrEnum


class Feature(StrEnum):
    """Something that only newer agents can do. The values are part of the protocol."""

    SELECT_BENCHMARKS = "select-benchmarks"
    SELECT_SUBMODULES = "select-submodules"
    LOCKSTEP = "lockstep"
    """The modes `lockstep` and `auto`."""
    PROFILE = "profile"
    FILES_COMMIT = "files-commit"
    IGNORE_TESTS = "ignore-tests"
