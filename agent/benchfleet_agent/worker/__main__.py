"""Started ahead of its job, so that the job need not wait for Python. Its order comes on stdin."""

import contextlib
import marshal
from pathlib import Path

from benchfleet_agent.executors.launcher import adopt_orphans
from benchfleet_agent.layout import Layout
from benchfleet_agent.spool import SpoolWriter
from benchfleet_agent.worker.attempt import Attempt
from benchfleet_agent.worker.journal import FROM_AGENT, Journal
from benchfleet_shared.v1.agent_pb2 import Assignment, AttemptEvent


def main() -> None:
    adopt_orphans()
    try:
        with open(FROM_AGENT, "rb", closefd=False) as stdin:
            data_dir, env, serialized = marshal.load(stdin)
    except EOFError:
        return
    layout, assignment = Layout(Path(data_dir)), Assignment.FromString(serialized)
    with contextlib.closing(SpoolWriter(layout.spools / assignment.attempt_id)) as spool:
        outcome = Attempt(assignment, layout, env, Journal(spool, assignment)).carry_out()
        # Last: the coordinator may hand out the next job at once, and clean-up would disturb it.
        spool.append(AttemptEvent(outcome=outcome))


if __name__ == "__main__":
    main()
