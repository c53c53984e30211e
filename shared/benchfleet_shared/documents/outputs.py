"""What a job leaves behind: rounds of samples, and artifacts."""

from typing import Any

from benchfleet_shared.documents.base import Document
from benchfleet_shared.model.samples import Better, Side


class Sample(Document):
    """What one side reported for one benchmark and metric in one round."""

    round: int
    side: Side
    benchmark: str
    metric: str
    unit: str
    value: float | None
    better: Better | None
    primary: bool
    exact: bool
    """A count or a size, which has no noise."""
    failed: bool


class Disturbance(Document):
    """Something that happened on a GPU while a side ran."""

    side: Side | None
    cause: str


class GpuTrace(Document):
    """The readings of one GPU while one side ran."""

    side: Side | None
    uuid: str
    readings: list[dict[str, float]]


class Round(Document):
    """One run of both sides."""

    job: str
    round: int
    first: Side | None
    conditions: dict[str, float | str]
    """The state of the machine, such as its load."""
    voided_by: list[Disturbance]
    """If it is not empty, the round is not part of any verdict."""
    gpus: list[GpuTrace]
    samples: list[Sample]

    def rows(self) -> list[dict[str, Any]]:
        """A flat dict for each sample, as `pandas.DataFrame` takes them."""
        return [{"job": self.job} | each.model_dump(mode="json") for each in self.samples]


class Artifact(Document):
    """A file that a job has kept."""

    job: str
    folder: str
    """A folder name for the job's cell; empty in a run of one job."""
    path: str
    size_bytes: int
