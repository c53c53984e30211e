"""The pages to which each row of a job's results leads."""

from collections.abc import Collection, Mapping

from benchfleet_coordinator.web.dashboard import urls
from benchfleet_shared.model.verdicts import Finding
from benchfleet_shared.reports.links import Row, flame_graphs
from benchfleet_shared.v1 import control_pb2 as pb


class RowLinks:
    """Gives the addresses for a row. `profiles` are the paths of the profiles that are stored."""

    def __init__(
        self, run_id: str, job: pb.Job, series: Mapping[Row, str], profiles: Collection[str]
    ) -> None:
        self._run_id = run_id
        self._job_id = job.id
        self._series = series
        anchors = flame_graphs(job, "")
        self._anchors = {
            (each.benchmark, each.metric): anchors[each.benchmark, each.metric]
            for each in job.explanations
            if each.base.path in profiles and each.head.path in profiles
        }

    def __call__(self, finding: Finding) -> dict[str, str]:
        """Return the row's addresses by their labels, starting with that of its rounds."""
        row = finding.name, finding.metric
        links = {"rounds": urls.benchmark(self._run_id, self._job_id, *row)}
        if row in self._series:
            links["trend"] = urls.series(self._series[row])
        if row in self._anchors:
            links["profile"] = self._anchors[row]
        return links
