"""`benchfleet.Client`."""

import itertools
import math
import os
import secrets
import ssl
import time
from collections.abc import Mapping
from typing import Self

from benchfleet._http import ApiConnection, path_of
from benchfleet._options import Budget, Patterns, as_tuple, submit_request
from benchfleet._outcome import checked
from benchfleet_shared.documents.base import Page
from benchfleet_shared.documents.fleet import Agent
from benchfleet_shared.documents.history import Series, Trend
from benchfleet_shared.documents.outputs import Artifact, Round
from benchfleet_shared.documents.requests import AcceptRequest
from benchfleet_shared.documents.runs import Job, Run
from benchfleet_shared.errors import InputError, UnavailableError
from benchfleet_shared.rpc.addresses import DEFAULT_HTTP

_PAGE_SIZE = 200
_WAIT_SECONDS = 30
_PAUSE_SECONDS = 0.5
_MAX_OUTAGE_SECONDS = 120


class Client:
    """A client of one coordinator. A method that takes a run takes a `Run` or its id.

    `url` is the address of the coordinator's dashboard, and `token` defaults to BENCHFLEET_TOKEN.
    `tls_ca` is the certificate of the private authority that signed the coordinator's.
    """

    def __init__(
        self,
        url: str = f"http://{DEFAULT_HTTP}",
        token: str | None = None,
        *,
        tls_ca: str | os.PathLike[str] | None = None,
    ) -> None:
        try:
            verify = ssl.create_default_context(cafile=tls_ca or None)
        except OSError as error:
            raise InputError(f"cannot read `tls_ca`: {error}; give a PEM file") from error
        token = os.environ.get("BENCHFLEET_TOKEN") if token is None else token
        self._api = ApiConnection(url, token, verify)

    def close(self) -> None:
        """Close the connections. A `with` block does this at its end."""
        self._api.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(
        self,
        repository: str,
        head: str,
        *,
        base: str | None = None,
        suite: str | None = None,
        inputs: Mapping[str, object] | None = None,
        bench: Patterns = (),
        mode: str | None = None,
        budget: Budget | None = None,
        threshold: str | None = None,
        explain: bool = False,
        idempotency_key: str | None = None,
    ) -> Run:
        """Queue a comparison, as `benchctl submit` does, and return the run without waiting.

        A second call with the same `idempotency_key` returns the first one's run.
        """
        request = submit_request(
            repository=repository,
            head=head,
            base=base,
            suite=suite,
            inputs=inputs,
            bench=bench,
            mode=mode,
            budget=budget,
            threshold=threshold,
            explain=explain,
        )
        return self._api.post(Run, "runs", request, idempotency_key or secrets.token_hex())

    def wait(self, run: Run | str, *, timeout: float | None = None, check: bool = True) -> Run:
        """Wait until the run has finished, through a restart of the coordinator, and return it.

        Raises TimeoutError after `timeout` seconds, and leaves the run going. If the run could not
        be measured, it raises RunFailedError, unless `check` is false.
        """
        answered_at = time.monotonic()
        deadline = math.inf if timeout is None else answered_at + timeout
        while True:
            seconds = min(max(deadline - time.monotonic(), 0), _WAIT_SECONDS)
            try:
                latest = self._api.poll(Run, _path(run, "wait"), seconds)
            except UnavailableError as error:
                if time.monotonic() >= deadline:
                    raise TimeoutError(str(error)) from error
                if time.monotonic() > answered_at + _MAX_OUTAGE_SECONDS:
                    raise
                time.sleep(_PAUSE_SECONDS)
                continue
            answered_at = time.monotonic()
            if latest.finished_at:
                return checked(latest) if check else latest
            if answered_at >= deadline:
                raise TimeoutError(f"run {latest.id} is still {latest.state}")

    def run(self, run: Run | str) -> Run:
        """Get a run as it is now."""
        return self._api.get(Run, _path(run))

    def runs(
        self,
        repository: str | None = None,
        *,
        state: str | None = None,
        verdict: str | None = None,
        limit: int | None = 20,
    ) -> list[Run]:
        """List up to `limit` runs, newest first, without their benchmarks. None lists all."""
        size = min(limit or _PAGE_SIZE, _PAGE_SIZE)
        found = self._api.items(
            Page[Run], "runs", repository=repository, state=state, verdict=verdict, limit=size
        )
        return list(itertools.islice(found, limit))

    def cancel(self, run: Run | str) -> Run:
        """Ask for a run to stop."""
        return self._api.post(Run, _path(run, "cancel"))

    def retry(self, run: Run | str) -> Run:
        """Queue a new run of the same commits, and return it."""
        return self._api.post(Run, _path(run, "retry"), key=secrets.token_hex())

    def approve(self, run: Run | str) -> Run:
        """Let a run that awaits approval start."""
        return self._api.post(Run, _path(run, "approve"))

    def accept(self, run: Run | str, reason: str, *, bench: Patterns = ()) -> Run:
        """Accept a run's regressions as meant: those that match `bench`, or else all."""
        request = AcceptRequest.model_construct(reason=reason, bench=as_tuple(bench))
        return self._api.post(Run, _path(run, "accept"), request)

    def rounds(self, run: Run | str) -> list[Round]:
        """List a run's rounds, each with its samples."""
        return list(self._api.items(Page[Round], _path(run, "samples"), limit=_PAGE_SIZE))

    def log(self, run: Run | str, job: Job | str | None = None) -> str:
        """Get the log of one of a run's jobs so far; by default, of its first."""
        job = job or self.run(run).jobs[0]
        path = _path(run, "jobs", job if isinstance(job, str) else job.id, "log")
        return self._api.get_bytes(path).decode(errors="replace")

    def artifacts(self, run: Run | str) -> list[Artifact]:
        """List the files that a run's jobs have kept."""
        return list(self._api.items(Page[Artifact], _path(run, "artifacts"), limit=_PAGE_SIZE))

    def read_artifact(self, run: Run | str, artifact: Artifact) -> bytes:
        """Download one of a run's artifacts."""
        return self._api.get_bytes(_path(run, "jobs", artifact.job, "artifacts", artifact.path))

    def series(
        self,
        repository: str,
        *,
        branch: str | None = None,
        suite: str | None = None,
        benchmark: str | None = None,
        metric: str | None = None,
    ) -> list[Series]:
        """List a repository's series. In `benchmark` and `metric`, `*` matches any text."""
        filters = {"branch": branch, "suite": suite, "benchmark": benchmark, "metric": metric}
        return list(
            self._api.items(
                Page[Series], "series", repository=repository, limit=_PAGE_SIZE, **filters
            )
        )

    def trend(self, series: Series | str, *, limit: int = 1000, joined: bool = False) -> Trend:
        """Get a series' newest points, up to 10,000 of them, and the steps among them.

        With `joined`, they begin with the points of the series that it continues.
        """
        path = path_of("series", series if isinstance(series, str) else series.id)
        return self._api.get(Trend, path, limit=limit, joined=joined)

    def agents(self) -> list[Agent]:
        """List the agents."""
        return list(self._api.items(Page[Agent], "agents", limit=_PAGE_SIZE))


def _path(run: Run | str, *parts: str) -> str:
    return path_of("runs", run if isinstance(run, str) else run.id, *parts)
