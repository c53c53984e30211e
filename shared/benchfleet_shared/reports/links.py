"""The pages to which a Markdown report links."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from benchfleet_shared.v1 import control_pb2 as pb

Row = tuple[str, str]
"""A benchmark's name and a metric."""


@dataclass(frozen=True)
class JobLinks:
    """The URLs for one job's rows."""

    trends: Mapping[Row, str] = field(default_factory=dict)
    flame_graphs: Mapping[Row, str] = field(default_factory=dict)

    def of_row(self, row: Row) -> str:
        """Returns the row's links as Markdown; empty if it has none."""
        urls = {"trend": self.trends.get(row), "flame graph": self.flame_graphs.get(row)}
        return " · ".join(f"[{label}]({url})" for label, url in urls.items() if url)


@dataclass(frozen=True)
class RunLinks:
    """The URLs for a run. They go into the report as they are, so they must not be users' text."""

    page: str = ""
    page_label: str = "The run's page"
    jobs: Mapping[str, JobLinks] = field(default_factory=dict)
    """By the job's id."""


def flame_graph_anchor(job: pb.Job, index: int) -> str:
    """Returns the id, on the job's page, of the flame graph of one of its explanations."""
    return f"flame-{job.id}-{index}"


def flame_graphs(job: pb.Job, page_url: str) -> dict[Row, str]:
    """Returns the URL of each of the job's flame graphs, given that of its page."""
    return {
        (each.benchmark, each.metric): f"{page_url}#{flame_graph_anchor(job, index)}"
        for index, each in enumerate(job.explanations)
        if each.base.path and each.head.path
    }
