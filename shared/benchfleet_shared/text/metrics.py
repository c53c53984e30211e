"""Metrics' names as reports show them."""

UNNAMED_METRIC = "value"
"""The name of a metric that its harness did not name. Histories and overrides know it by this."""


def metric_label(metric: str) -> str:
    """Returns the name to show beside a benchmark's. Empty if it would tell a reader nothing."""
    return "" if metric == UNNAMED_METRIC else metric
