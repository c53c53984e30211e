"""What GitHub's runner tells a step, and the ways in which a step answers."""

import contextlib
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from benchfleet_shared.errors import InputError
from benchfleet_shared.text.sanitize import one_line


@dataclass(frozen=True)
class Runner:
    """The runner of the workflow's job, as its variables describe it."""

    env: Mapping[str, str] = field(repr=False)

    def variable(self, name: str) -> str:
        if not (value := self.env.get(f"GITHUB_{name}")):
            raise InputError(
                f"GITHUB_{name} is not set; in another CI, use `benchctl compare --markdown`"
            )
        return value

    def event_payload(self) -> bytes:
        return Path(self.variable("EVENT_PATH")).read_bytes()

    def set_outputs(self, outputs: Mapping[str, object]) -> None:
        self._append("OUTPUT", "".join(f"{k}={one_line(str(v))}\n" for k, v in outputs.items()))

    def add_summary(self, markdown: str) -> None:
        self._append("STEP_SUMMARY", markdown)

    def _append(self, file: str, text: str) -> None:
        with Path(self.variable(file)).open("a", encoding="utf-8") as opened:
            opened.write(text)


def annotate(level: Literal["notice", "warning", "error"], message: str) -> None:
    """Show a message on the page of the workflow's run."""
    print(f"::{level} title=benchfleet::{one_line(message).replace('%', '%25')}", flush=True)


@contextlib.contextmanager
def workflow_commands_off() -> Iterator[None]:
    """Keep the runner from obeying what the block prints, such as a benchmark's name."""
    token = secrets.token_hex()
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", flush=True)
