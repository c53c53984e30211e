"""The result that the step which measures leaves for the step which reports."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from google.protobuf import json_format
from pydantic import BaseModel

from benchctl.output.report import exit_code
from benchfleet_shared.errors import ExitCode, InputError
from benchfleet_shared.reports import escaping, markdown
from benchfleet_shared.reports.links import RunLinks
from benchfleet_shared.v1 import control_pb2 as pb

_FILE = "outcome.json"
_MAX_BYTES = 64 << 20


class _Stored(BaseModel):
    run: dict[str, Any] | None
    problem: str
    problem_code: ExitCode
    pull_number: int | None
    is_local: bool


@dataclass(frozen=True)
class Outcome:
    """A finished run, or why there is none.

    A second workflow reads one that a fork has written. So it holds values and no Markdown, and is
    rendered with the same escaping as any other run.
    """

    run: pb.Run | None = None
    problem: str = ""
    """Why nothing was measured."""
    problem_code: ExitCode = ExitCode.FINE
    pull_number: int | None = None
    is_local: bool = True

    @property
    def exit_code(self) -> ExitCode:
        return exit_code(self.run) if self.run else self.problem_code

    @property
    def headline(self) -> str:
        if self.run:
            return markdown.headline(self.run)
        sentence = self.problem if self.problem.endswith("?") else f"{self.problem}."
        return f"Could not start: {sentence}" if self.problem_code else sentence

    def to_markdown(self, report_url: str) -> str:
        if self.run is None:
            return f"### {escaping.text(self.headline, 2000)}\n"
        links = RunLinks(report_url, "The report")
        return markdown.render([markdown.ReportedRun(self.run, False, links, self.is_local)])

    def save(self, folder: Path) -> None:
        run = json_format.MessageToDict(self.run) if self.run else None
        stored = _Stored.model_validate(vars(self) | {"run": run})
        (folder / _FILE).write_text(stored.model_dump_json(), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / _FILE
        unreadable = InputError(f"{path} is not the action's result; run the action again")
        if not path.is_file() or path.stat().st_size > _MAX_BYTES:
            raise unreadable
        try:
            stored = _Stored.model_validate_json(path.read_bytes())
            run = None
            if stored.run is not None:
                run = json_format.ParseDict(stored.run, pb.Run(), ignore_unknown_fields=True)
                run.ClearField("log_url")  # The one field that is shown without escaping.
            outcome = cls(run, **stored.model_dump(exclude={"run"}))
            outcome.to_markdown("")  # Fails for a run that lacks the parts that each has.
        except (json_format.ParseError, LookupError, TypeError, ValueError) as error:
            raise unreadable from error
        return outcome
