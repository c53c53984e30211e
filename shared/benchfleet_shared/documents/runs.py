"""Runs and their jobs."""

from datetime import datetime
from typing import Any

from pydantic import Field

from benchfleet_shared.documents.base import Document
from benchfleet_shared.documents.benchmarks import Benchmark
from benchfleet_shared.documents.fleet import Gpu, Hardware
from benchfleet_shared.model.states import State
from benchfleet_shared.model.verdicts import GateResult

_PLAIN_FIELDS = {
    *("name", "metric", "unit", "better", "base", "head"),
    *("change", "verdict", "primary", "rounds", "fails_gate", "note"),
}


class Commit(Document):
    """A commit, and the name by which it was asked for."""

    sha: str
    ref: str


class Variants(Document):
    """The names of two sides that are not two commits."""

    base: str
    head: str


class Waiting(Document):
    """Why a job is still in the queue."""

    position: int
    reason: str
    unmet: bool
    """No agent that is connected could take it."""


class Progress(Document):
    """What a running job is doing."""

    step: str | None
    side: str | None
    round: int


class Failure(Document):
    """Why a job failed."""

    step: str | None
    side: str | None
    message: str
    output: str
    """An excerpt of what the command printed."""


class Attempt(Document):
    """One try at a job, on one agent."""

    number: int
    agent: str
    hardware: Hardware
    seed: int
    started_at: datetime | None
    finished_at: datetime | None
    lost_because: str | None


class Job(Document):
    """The work of one agent for a run: one cell of its matrix, or its `collect`."""

    id: str
    cell: dict[str, str]
    selection: list[str]
    """The patterns that chose its benchmarks; empty for all."""
    state: State
    attempts: int
    agent: str | None
    gpus: list[Gpu]
    executor: str | None
    variants: Variants | None
    mode: str | None
    interleaved_benchmarks: list[str]
    """Those that `mode` did not suit."""
    stop_reason: str | None
    threshold: float
    false_alarm_rate: float
    method: str | None
    gate: GateResult | None
    unjudged: str | None
    """Why the gate could neither pass nor fail, and the remedy."""
    rounds: int
    benchmarks: list[Benchmark]
    """Worst first. In a list of runs it is empty."""
    caveats: list[str]
    waiting: Waiting | None
    progress: Progress | None
    failure: Failure | None
    attempt_history: list[Attempt]


class Publication(Document):
    """A place to which a run is published."""

    target: str
    state: str | None
    error: str | None
    address: str | None = None
    """For the site of a branch other than the default: a URL, or else its path on the branch."""


class Run(Document):
    """One measurement of a suite at a head commit, usually against a base."""

    id: str
    state: State
    """`succeeded` means that the measurement finished, whatever the verdicts are."""
    repository: str
    suite: str
    base: Commit | None
    head: Commit
    trusted: bool
    inputs: dict[str, str]
    trigger: str
    pull_request: int | None
    approved_by: str | None
    submitted_by: str
    created_at: datetime | None
    finished_at: datetime | None
    caveats: list[str]
    jobs: list[Job]
    """One for each cell of the matrix."""
    collect: Job | None
    branch: str | None
    """The branch whose history it belongs to."""
    batch: str | None
    """The id of the bisection or backfill that it is part of."""
    bisections: list[str]
    retry_of: str | None = None
    """The id of the run that this one repeats."""
    retries: list[str] = Field(default_factory=list)
    cancelled_by: str | None = None
    """Set from the moment of the request, while the run may still be `running`."""
    publications: list[Publication]

    @property
    def gate(self) -> GateResult | None:
        """`failed` if any job's gate failed, `passed` if all passed, and otherwise None."""
        gates = {job.gate for job in self.jobs}
        if GateResult.FAILED in gates:
            return GateResult.FAILED
        is_whole = self.state == State.SUCCEEDED and not any(job.unjudged for job in self.jobs)
        return GateResult.PASSED if is_whole and GateResult.PASSED in gates else None

    @property
    def benchmarks(self) -> list[Benchmark]:
        """The rows of all jobs."""
        return [each for job in self.jobs for each in job.benchmarks]

    def rows(self) -> list[dict[str, Any]]:
        """A flat dict for each row of each job, as `pandas.DataFrame` takes them."""
        return [
            {f"cell.{key}": value for key, value in job.cell.items()}
            | each.model_dump(mode="json", include=_PLAIN_FIELDS)
            | dict(zip(("low", "high"), each.interval or (None, None), strict=True))
            for job in self.jobs
            for each in job.benchmarks
        ]
