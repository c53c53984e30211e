import contextlib
import sys

from benchfleet_agent.executors.launcher import adopt_orphans
from benchfleet_agent.spool import SpoolWriter
from benchfleet_agent.worker.attempt import Attempt
from benchfleet_agent.worker.journal import Journal
from benchfleet_agent.worker.order import Order
from benchfleet_shared.v1.agent_pb2 import AttemptEvent


def main() -> None:
    adopt_orphans()
    try:
        order = Order.read(sys.stdin.buffer)
    except EOFError:
        return
    path = order.layout.spools / order.assignment.attempt_id
    with contextlib.closing(SpoolWriter(path)) as spool:
        journal = Journal(spool, order)
        outcome = Attempt(order, journal).carry_out()
        # Last: the coordinator may hand out the next job at once, and clean-up would disturb it.
        journal.record(AttemptEvent(outcome=outcome))


if __name__ == "__main__":
    main()
