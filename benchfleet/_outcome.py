"""Turns a run that could not be measured into an error."""

from benchfleet_shared.documents.runs import Run
from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.model.states import State


class RunFailedError(BenchfleetError):
    """A run failed, timed out or was cancelled. A regression is a result, and not this error."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.run = run

    def __str__(self) -> str:
        jobs = [*self.run.jobs, *filter(None, [self.run.collect])]
        failure = next((job.failure for job in jobs if job.failure), None)
        if failure is None:
            return f"run {self.run.id} ended as {self.run.state}"
        return f"{failure.message}\n{failure.output}".rstrip()


def checked(run: Run) -> Run:
    if run.state != State.SUCCEEDED:
        raise RunFailedError(run)
    return run
