import contextlib
import sys

from benchfleet_agent.executors.launcher import adopt_orphans
from benchfleet_agent.layout import Layout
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
    layout, assignment = Layout(order.data_dir), order.assignment
    with contextlib.closing(SpoolWriter(layout.spools / assignment.attempt_id)) as spool:
        outcome = Attempt(assignment, layout, order.env, Journal(spool, order)).carry_out()
        # Last: the coordinator may hand out the next job at once, and clean-up would disturb it.
        spool.append(AttemptEvent(outcome=outcome))


if __name__ == "__main__":
    main()
