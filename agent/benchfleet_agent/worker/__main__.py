"""A nursery: it loads what a worker needs once, and forks one for each attempt.

A byte on its stdin, with a socket for the worker, asks for one. It answers with a line that holds
the worker's id, and then with one that holds its exit code.
"""

import contextlib
import gc
import os
import socket
import sys
import traceback
from importlib import import_module
from typing import NoReturn

from benchfleet_agent.executors.launcher import adopt_orphans
from benchfleet_agent.spool import SpoolWriter
from benchfleet_agent.worker.attempt import Attempt
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker_request import WorkerRequest
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Sample
from benchfleet_shared.rpc.convert import from_message, to_message
from benchfleet_shared.text.sanitize import one_line
from benchfleet_shared.v1 import jobs_pb2, samples_pb2
from benchfleet_shared.v1.agent_pb2 import AttemptEvent


def main() -> None:
    _warm_up()
    gc.freeze()  # Or a worker's first collection would copy every page.
    agent = socket.socket(fileno=os.dup(0))
    with contextlib.suppress(ConnectionError):
        while lines := socket.recv_fds(agent, 1, 1)[1]:
            pid = os.fork()
            if pid == 0:
                agent.close()
                _become_worker(lines[0])
            os.close(lines[0])
            os.write(1, b"%d\n" % pid)
            os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _warm_up() -> None:
    """What each worker would otherwise load, compile or look up anew."""
    import_module("benchfleet_shared.stats.stopping")
    to_message(from_message(samples_pb2.Sample(), Sample), samples_pb2.Sample)
    from_message(jobs_pb2.Plan(), Plan)
    one_line("")


def _become_worker(line: int) -> NoReturn:
    code = 1
    try:
        os.dup2(line, 0)
        os.dup2(line, 1)
        os.close(line)
        _work()
        code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def _work() -> None:
    adopt_orphans()
    try:
        order = WorkerRequest.read(sys.stdin.buffer)
    except EOFError:
        return
    path = order.data_dir.spools / order.assignment.attempt_id
    with contextlib.closing(SpoolWriter(path)) as spool:
        reporter = Reporter(spool, order)
        outcome = Attempt(order, reporter).run()
        # Last: the coordinator may hand out the next job at once, and clean-up would disturb it.
        reporter.record(AttemptEvent(outcome=outcome))


if __name__ == "__main__":
    main()
