"""The action's inputs, which action.yml passes as variables so that no shell ever reads them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.plan import MeasureOptions, Mode
from benchfleet_shared.text.quantities import parse_duration, parse_percent
from benchfleet_shared.text.suggest import did_you_mean

T = TypeVar("T")


@dataclass(frozen=True)
class ActionInputs:
    """A reader of the inputs. An empty one, as from an unset variable, has its default."""

    env: Mapping[str, str] = field(repr=False)

    def text(self, name: str) -> str:
        # The prefix also keeps them, and so the tokens, out of the benchmarks' environment.
        return self.env.get(f"BENCHFLEET_INPUT_{name.upper().replace('-', '_')}", "").strip()

    def lines(self, name: str) -> list[str]:
        return [line.strip() for line in self.text(name).splitlines() if line.strip()]

    def flag(self, name: str, *, default: bool = True) -> bool:
        word = self.text(name).lower()
        if word not in ("true", "false", ""):
            raise InputError(f"the input `{name}` is {word!r}; write true or false")
        return word == "true" if word else default

    def name(self) -> str:
        """What tells this use of the action from others in one workflow."""
        name = self.text("name")
        if not re.fullmatch(r"[\w.]+(-[\w.]+)*", name, re.ASCII):
            raise InputError(
                f"the input `name` is {name!r}; use letters, digits, _, . and single -"
            )
        return name

    def check_before_measuring(self) -> None:
        """Refuse now what would otherwise be found only after minutes, when reporting."""
        self.name()
        for name in ("cache", "comment", "fail"):
            self.flag(name)

    def suite_inputs(self) -> dict[str, str]:
        pairs = [line.partition("=") for line in self.lines("inputs")]
        for key, equals, _ in pairs:
            if not equals:
                raise InputError(f"the input `inputs` has the line {key!r}; write KEY=VALUE")
        return {key.strip(): value.strip() for key, _, value in pairs}

    def measure_options(self) -> MeasureOptions:
        return MeasureOptions(
            mode=self._parsed("mode", _parse_mode),
            budget_seconds=self._parsed("budget", parse_duration),
            threshold=self._parsed("threshold", parse_percent),
            benchmarks=tuple(self.lines("bench")),
            explain=self.flag("explain", default=False),
        )

    def _parsed(self, name: str, parse: Callable[[str], T]) -> T | None:
        try:
            return parse(self.text(name)) if self.text(name) else None
        except InputError as error:
            raise InputError(f"the input `{name}`: {error}") from error


def _parse_mode(word: str) -> Mode:
    if word not in list(Mode):
        raise InputError(f"there is no mode {word!r}; {did_you_mean(word, list(Mode))}")
    return Mode(word)
