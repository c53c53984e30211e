"""The verdicts by which a list of runs can be filtered."""

from enum import StrEnum


class RunVerdict(StrEnum):
    """What a run found. A row's verdict stands for the runs that have such a row."""

    GATE_FAILED = "gate-failed"
    NOT_JUDGED = "not-judged"
    FAILED = "failed"
    REGRESSED = "regressed"
    IMPROVED = "improved"
    INCOMPARABLE = "incomparable"
    INCONCLUSIVE = "inconclusive"
    REMOVED = "removed"
    ADDED = "added"
    UNCHANGED = "unchanged"
    """Unlike the others, it stands for the runs that found nothing else."""
