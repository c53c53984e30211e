"""All that a campaign left behind, as plain data for the checks."""

import contextlib
from collections import defaultdict
from dataclasses import dataclass
from types import SimpleNamespace

from sqlmodel import Session, select

from benchfleet_coordinator.store.engines import open_engine
from benchfleet_coordinator.store.tables import core, history, outbox, triggers
from tests.faults import processes
from tests.faults.processes import OF_A_JOB, OF_THE_FLEET
from tests.faults.waiting import StuckError

_TABLES = [
    *(core.Run, core.Job, core.Attempt, core.Event, core.Chunk, core.Round),
    *(core.Result, core.Agent, triggers.Trigger, outbox.OutboxMessage),
    *(history.Series, history.HistoryEntry, history.Point),
]


@dataclass
class Evidence:
    """The rows, blobs, posts and logs that a campaign left."""

    tickets: list
    pulls: list
    db: SimpleNamespace
    """Each table's rows, by its name, in the order of its key."""
    blobs: dict
    comments: dict
    """The bodies on each pull request."""
    check_runs: list
    exit_codes: dict
    logs: dict
    processes_left: list

    def file(self, attempt, path):
        chunks = (e for e in self.db.chunks if (e.attempt_id, e.path) == (attempt.id, path))
        return b"".join(self.blobs.get(chunk.blob_key, b"") for chunk in chunks)

    def concluded(self):
        """(run, job, attempt) for each job that came to a result of its own."""
        runs, attempts = by_id(self.db.runs), grouped(self.db.attempts, "job_id")
        return [
            (runs[job.run_id], job, max(attempts[job.id], key=lambda each: each.number))
            for job in self.db.jobs
            if job.state in ("succeeded", "failed") and attempts[job.id]
        ]


def by_id(rows):
    return {row.id: row for row in rows}


def grouped(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, key)].append(row)
    return groups


def gather(cluster, workload):
    """Stops the fleet. No job's process may be there before that, and no process at all after."""
    folder, remote = cluster.folder, workload.project.remote
    left = processes.describe(processes.marked(folder, OF_A_JOB))
    exit_codes = cluster.stop()
    # An agent's helpers end when they see that it has.
    with contextlib.suppress(StuckError):
        cluster.threads.until("all to end", lambda: not processes.marked(folder, OF_THE_FLEET))
    left += processes.describe(processes.marked(folder, OF_THE_FLEET, OF_A_JOB))
    volume = cluster.blobs.path
    return Evidence(
        tickets=workload.tickets,
        pulls=workload.pulls,
        db=_read_tables(cluster.database_url),
        blobs={str(path.relative_to(volume)): path.read_bytes() for path in volume.glob("*/*")},
        comments={n: [each.body for each in remote.comments(n)] for n in remote.pulls},
        check_runs=remote.check_runs(),
        exit_codes=exit_codes,
        logs=cluster.logs(cluster.daemons),
        processes_left=left,
    )


def _read_tables(url):
    def rows(table):
        found = session.exec(select(table).order_by(*table.__table__.primary_key))
        return [
            SimpleNamespace(**{k: getattr(row, k) for k in table.model_fields}) for row in found
        ]

    engine = open_engine(url)
    with Session(engine) as session:
        db = SimpleNamespace(**{table.__tablename__: rows(table) for table in _TABLES})
    engine.dispose()
    return db
