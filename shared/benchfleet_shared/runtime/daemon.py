"""What the coordinator and the agent share as long-lived processes."""

import asyncio
import contextlib
import logging
import os
import resource
import signal
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TextIO, cast

import structlog

from benchfleet_shared.runtime.cli import LogFormat
from benchfleet_shared.runtime.private_files import create_private_file, make_private_folder


def configure_logging(log_format: LogFormat) -> None:
    as_json = log_format == LogFormat.JSON
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", key="time"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer()
            if as_json
            else structlog.processors.LogfmtRenderer(key_order=["time", "level", "event"]),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=structlog.WriteLoggerFactory(cast(TextIO, _LossyStderr())),
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(handlers=[_StructlogHandler()], level=logging.WARNING)


class _LossyStderr:
    """stderr, without its errors: a log on a full disk, or a closed pipe, must stop no work."""

    def write(self, text: str) -> None:
        data = text.encode(errors="backslashreplace")
        with contextlib.suppress(OSError):
            while data:
                data = data[os.write(2, data) :]

    def flush(self) -> None:
        pass


class _StructlogHandler(logging.Handler):
    """A handler that writes libraries' log records in the program's own format."""

    def emit(self, record: logging.LogRecord) -> None:
        fields = {
            "source": record.name,
            "message": record.getMessage(),
            "exc_info": record.exc_info,
        }
        structlog.get_logger().log(
            min(record.levelno // 10 * 10, logging.CRITICAL), "library", **fields
        )


def allow_many_files() -> None:
    """Raise the limit on open files, usually 1,024, since each agent's connection takes one."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def prepare_data_dir(path: Path) -> Path:
    """Create the private data directory if needed, and return its absolute path."""
    make_private_folder(path, remedy="choose another --data-dir")
    return path.resolve()


def write_secret(path: Path, secret: str) -> None:
    """Write a file atomically, readable by its owner alone."""
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    create_private_file(draft, f"{secret}\n")
    draft.replace(path)


def on_stop_signal(callback: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, callback)


def exit_within(seconds: float) -> None:
    """End the process after this long, even if a thread is still blocked."""

    def leave() -> None:
        structlog.get_logger().warning("stopped_without_waiting")
        os._exit(0)

    timer = threading.Timer(seconds, leave)
    timer.daemon = True
    timer.start()


def on_stdin_closed(callback: Callable[[], object]) -> None:
    """Call `callback` when stdin closes, so that a daemon cannot outlive its parent."""
    loop = asyncio.get_running_loop()

    def readable() -> None:
        if not os.read(0, 1024):
            loop.remove_reader(0)
            callback()

    loop.add_reader(0, readable)
