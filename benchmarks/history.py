"""How long the dashboard and `benchctl history` take over a long history and a long queue.

python -m benchmarks.history

One run of 1,000 benchmarks is real. The other commits repeat its verdicts, with simulated values.
It takes about ten minutes, and 2 GB of temporary disk.
"""

import contextlib
import hashlib
import os
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path

import httpx
from sqlmodel import Session, select

from benchctl.client.history import SeriesQuery
from benchfleet_coordinator.scheduling.planner import PlannedRun
from benchfleet_coordinator.scheduling.requirements import AgentRequirements
from benchfleet_coordinator.store import agents, lifecycle, runs, series
from benchfleet_coordinator.store.database import now, open_engine
from benchfleet_coordinator.store.tables.core import Job, Result, Run
from benchfleet_coordinator.store.tables.history import HistoryEntry, Series
from benchfleet_shared.git.command import OWN_IDENTITY
from benchfleet_shared.v1 import control_pb2 as pb
from benchmarks.overhead import compile_programs
from tests.support.programs import Fleet
from tests.support.repos import Repo, values

SERIES = COMMITS = 1000
OLDER_COMMITS = 9 * COMMITS
QUEUED_RUNS, CELLS = 400, 250
REPEATS = 15
_TERMS = lifecycle.LeasePolicy(timedelta(minutes=1), 1)
_BATCH = 250


@contextlib.contextmanager
def writing(fleet: Fleet) -> Iterator[Session]:
    engine = open_engine(f"sqlite:///{fleet.coordinator.data_dir}/benchfleet.db")
    with Session(engine.execution_options(writes=True)) as session:
        yield session
        session.commit()
    engine.dispose()


def real_run(fleet: Fleet) -> pb.Run:
    repo = Repo(fleet.folder / "repo").with_change(
        base={"values": values(**{f"case_{n:04}": 1000 for n in range(SERIES)})},
        head={"values": values(**{f"case_{n:04}": 1000 + n % 50 for n in range(SERIES)})},
        measure={"min-rounds": 20, "max-rounds": 20},
    )
    repo.git("checkout", "--quiet", "-B", "main")
    agent = fleet.start_agent("agent")
    *_, run = fleet.client.watch(fleet.submit(repo, head="main"))
    agent.close()
    return run


def copy_of(model: Run, depth: int) -> Run:
    sha = hashlib.sha1(str(depth).encode()).hexdigest()
    own = {"head_sha": sha, "depth": depth, "subject": f"Make change number {depth}"}
    return Run(**model.model_dump(exclude={"id", "finished_at"}) | own)


def store_as_finished(session: Session, run: Run, model: Job) -> None:
    job = Job(**model.model_dump(exclude={"id", "run_id"}), run_id=run.id)
    lifecycle.enqueue(session, run, [job], now())
    attempt = lifecycle.start_attempt(session, job, agents.listed(session)[0], _TERMS, now())
    result = session.get_one(Result, model.id).model_dump(exclude={"job_id"})
    lifecycle.finish_attempt(session, attempt, Result(**result, job_id=job.id), _TERMS, now())


def add_commits(fleet: Fleet, model_id: str, depths: range, *, with_runs: bool) -> None:
    """Each series has 2% of noise, and a step of 10% every 250 commits."""
    noise = random.Random(0)
    for start in range(0, len(depths), _BATCH):
        with writing(fleet) as session:
            model, [job] = session.get_one(Run, model_id), runs.jobs_of(session, model_id)
            first = session.exec(select(HistoryEntry).where(HistoryEntry.run_id == model_id)).one()
            entries = {}
            for depth in depths[start : start + _BATCH]:
                run = copy_of(model, depth)
                if with_runs:
                    store_as_finished(session, run, job)
                entries[depth] = HistoryEntry(
                    **first.model_dump(exclude={"id", "sha", "subject", "run_id"}),
                    sha=run.head_sha,
                    subject=run.subject,
                    run_id=run.id if with_runs else None,
                )
            places = [
                {"depth": depth, "measured_at": now(), "entry_id": entry.id, "samples": []}
                for depth, entry in entries.items()
            ]
            points = [
                place | {"series_id": series_id, "value": level * noise.gauss(1, 0.02)}
                for number, series_id in enumerate(session.exec(select(Series.id)).all())
                for place in places
                for level in [1.1e-6 if (place["depth"] + number) // 250 % 2 else 1e-6]
            ]
            series.add(session, [], entries.values(), points)


def add_queued_jobs(fleet: Fleet, model: pb.Run) -> str:
    """Returns their queue's id."""
    queue = AgentRequirements(model.repository, ["absent"], trusted=True).queue()
    for number in range(QUEUED_RUNS):
        with writing(fleet) as session:
            run = copy_of(session.get_one(Run, model.id), number)
            its = runs.jobs_of(session, model.id)[0].model_dump(include={"plan", "state"})
            jobs = [
                Job(**its, run_id=run.id, queue_id=queue.id, cell={"n": str(n)}, position=n)
                for n in range(CELLS)
            ]
            PlannedRun(run, jobs, [queue]).enqueue(session, now())
    return queue.id


def seconds_of(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def timed(what: str, action: Callable[[], object]) -> None:
    first, *others = (seconds_of(action) * 1e3 for _ in range(1 + REPEATS))
    print(f"{what:44}{statistics.median(others):7.0f}{max(others):9.0f}{first:7.0f}", flush=True)


def fetch(browser: httpx.Client, address: str) -> None:
    browser.get(address).raise_for_status()


def time_page(browser: httpx.Client, what: str, address: str) -> None:
    timed(what, partial(fetch, browser, address))


def time_pages(browser: httpx.Client, run: pb.Run) -> None:
    repository = f"/repos/{run.repository}"
    for what, address in {
        "runs": "/",
        "a repository's runs": repository,
        "a run of 1,000 benchmarks": f"/runs/{run.id}",
        "its log": f"/runs/{run.id}/jobs/{run.jobs[0].id}/log",
        "trends": f"{repository}/-/trends",
        "scoreboard": f"{repository}/-/scoreboard",
        "start a run": f"{repository}/-/start",
        "agents": "/agents",
    }.items():
        time_page(browser, what, address)


def time_benchctl(fleet: Fleet, one: SeriesQuery) -> None:
    client = fleet.client

    def ctl(*arguments: str) -> None:
        assert fleet.ctl(*arguments).code == 0

    def calls_for_one() -> None:
        [found] = client.series(one).series
        client.trend(found.id)

    timed("benchctl history REPO", lambda: ctl("history", one.repository))
    timed("  its call alone", lambda: client.series(SeriesQuery(one.repository), limit=50))
    timed("benchctl history REPO BENCHMARK", lambda: ctl("history", one.repository, one.benchmark))
    timed("  its calls alone", calls_for_one)
    timed("benchctl repos list, for comparison", lambda: ctl("repos", "list"))


@contextlib.contextmanager
def stopped(fleet: Fleet) -> Iterator[None]:
    fleet.coordinator.close()
    yield
    fleet.start_coordinator()


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[tuple[Fleet, httpx.Client]]:
    # A look would find that the simulated commits are on no branch.
    with (
        Fleet(folder, "--http-listen=127.0.0.1:0", "--look-every=off") as fleet,
        httpx.Client(base_url=f"http://{fleet.listeners['http']}", trust_env=False) as browser,
    ):
        browser.timeout = httpx.Timeout(None)
        browser.post("/sign-in", data={"token": fleet.token})
        yield fleet, browser


def wait_for_steps(fleet: Fleet, repository: str) -> None:
    started = time.perf_counter()
    while fleet.client.series(SeriesQuery(repository), limit=1).unsearched:
        time.sleep(2)
    print(f"{'searching every series for steps':44}{time.perf_counter() - started:7.0f} s")


def time_longer_history(fleet: Fleet, browser: httpx.Client, run: pb.Run, address: str) -> None:
    """Beside a coordinator that keeps the shorter one, and in turns with it."""
    with stopped(fleet):
        shutil.copytree(fleet.coordinator.data_dir, fleet.folder / "shorter/coordinator")
        add_commits(fleet, run.id, range(OLDER_COMMITS), with_runs=False)
    wait_for_steps(fleet, run.repository)
    time_page(browser, "trends, with ten times the history", f"/repos/{run.repository}/-/trends")
    time_page(browser, "a repository's front page, likewise", f"/repos/{run.repository}")
    with serving(fleet.folder / "shorter") as (_, other):
        time_page(browser, "one series, with ten times the history", address)
        pairs = [
            [seconds_of(partial(fetch, each, address)) for each in (browser, other)]
            for _ in range(3 * REPEATS)
        ]
    ratio = statistics.median(longer / shorter for longer, shorter in pairs)
    print(f"{'  against the shorter, in turns':44}{ratio:6.2f}×")


def measure(fleet: Fleet, browser: httpx.Client) -> None:
    run = real_run(fleet)
    with stopped(fleet):
        add_commits(fleet, run.id, range(OLDER_COMMITS, OLDER_COMMITS + COMMITS), with_runs=True)
    one = SeriesQuery(repository=run.repository, benchmark="case_0500")
    [its] = fleet.client.series(one).series
    print(f"{'In ms':44}{'median':>7}{'slowest':>9}{'first':>7}")
    wait_for_steps(fleet, run.repository)
    time_page(browser, "one series", f"/series/{its.id}")
    time_pages(browser, run)
    time_benchctl(fleet, one)
    time_longer_history(fleet, browser, run, f"/series/{its.id}")
    with stopped(fleet):
        queue_id = add_queued_jobs(fleet, run)
    time_page(browser, f"the queue, of {QUEUED_RUNS * CELLS:,} jobs", "/queue")
    time_page(browser, "  its last page", f"/queue?line={queue_id}-ready&page=1000")


def main() -> None:
    compile_programs()
    os.environ.update(OWN_IDENTITY)
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as (fleet, browser):
        measure(fleet, browser)


if __name__ == "__main__":
    main()
