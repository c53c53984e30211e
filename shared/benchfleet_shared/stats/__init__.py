"""From samples to verdicts; docs/statistics.md explains the method."""
