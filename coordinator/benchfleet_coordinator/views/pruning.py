"""Says what has been pruned of a job, and when. Each text is empty if nothing has."""

from collections.abc import Sequence
from datetime import datetime

from benchfleet_coordinator.store.tables.core import Attempt


def describe_log(attempts: Sequence[Attempt]) -> str:
    dates = [each.log_pruned_at for each in attempts if each.log_pruned]
    return f"the log was pruned{_on(dates[-1])}, as --keep-logs says" if dates else ""


def describe_artifacts(attempts: Sequence[Attempt]) -> str:
    dates = [each.artifacts_pruned_at for each in attempts if each.artifacts_pruned]
    return f"the artifacts were pruned{_on(dates[-1])}, as --keep-artifacts says" if dates else ""


def _on(moment: datetime | None) -> str:
    """Older releases kept no date."""
    return f" on {moment:%Y-%m-%d}" if moment else ""
