"""The process in which `compare` runs. Its arguments come on stdin, and its result goes to stdout.

It stops when stdin closes or has more to read, so it never outlives its caller.
"""

import os
import pickle
import signal
import sys
import threading
from pathlib import Path
from typing import Any

from benchfleet_shared.documents.errors import kind_of
from benchfleet_shared.errors import BenchfleetError, ExitCode, InputError
from benchfleet_shared.runtime.cli import GRPC_ENVIRONMENT


def _compare(request: dict[str, Any], save: Path | None, report: Path | None) -> object:
    # Imported here, since gRPC reads its variables as it loads.
    from benchctl.local.comparison import compare_locally
    from benchctl.local.setup import LocalRunRequest
    from benchctl.output import downloads
    from benchctl.output.report import exit_code
    from benchfleet_shared.reports import run_json

    with compare_locally(LocalRunRequest(**request)) as (client, run):
        if exit_code(run) == ExitCode.BAD_INPUT:
            raise InputError(run.jobs[0].failure.message)
        if save:
            downloads.save_outputs(client, run, save)
        if report:
            downloads.save_report(client, run, report)
    return run_json.run(run)


def _stop_when_told() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    for name, value in GRPC_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    arguments = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_stop_when_told, daemon=True).start()
    try:
        result = _compare(*arguments)
    except BenchfleetError as error:
        result = kind_of(error).error(str(error))  # The nearest class that is public.
    except OSError as error:
        result = BenchfleetError(str(error))
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    main()
