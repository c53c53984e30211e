"""Steers the harnesses that we know through their own environment variables.

No suite has to change, and a flag on the command line still wins.
"""

import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

# Linux refuses to start a program with a variable over 128 KiB.
_MAX_VARIABLE_BYTES = 100_000


@dataclass(frozen=True)
class Steering:
    format: str | None = None
    """As read from the results so far."""
    cpu_timer: bool = False
    """Ask for CPU time in place of wall time."""
    keep_collecting: bool = False
    """Run the rest when one file cannot be imported, as a new benchmark often cannot on base."""
    wanted: Collection[str] = ()
    settled: Collection[str] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)

    @property
    def wanted_by_any_name(self) -> set[str]:
        return {*self.wanted, *(old for old, new in self.aliases.items() if new in self.wanted)}

    def applied_to(self, env: Mapping[str, str]) -> dict[str, str]:
        added = {}
        if self.format in (None, "pytest-benchmark") and (options := self._pytest_options()):
            added["PYTEST_ADDOPTS"] = (
                f"{env.get('PYTEST_ADDOPTS', '')} {shlex.join(options)}".strip()
            )
        if self.format == "google-benchmark" and self.settled:
            pattern = "|".join(
                re.sub(r"[][.^$*+?(){}|\\]", r"\\\g<0>", n) for n in sorted(self.wanted_by_any_name)
            )
            if len(pattern.encode()) < _MAX_VARIABLE_BYTES:
                added["BENCHMARK_FILTER"] = f"^({pattern})$"
        return {**env, **added}

    def _pytest_options(self) -> list[str]:
        options = ["--continue-on-collection-errors"] if self.keep_collecting else []
        if self.cpu_timer:
            options.append("--benchmark-timer=time.process_time")
        # pytest deselects by prefix, so leaving out test_a would also leave out test_ab.
        prefixes = {name[:end] for name in self.wanted_by_any_name for end in range(len(name))}
        room = _MAX_VARIABLE_BYTES
        for name in sorted(set(self.settled) - prefixes):
            option = f"--deselect={name}"
            room -= len(shlex.quote(option).encode()) + 1
            if room < 0:
                break
            options.append(option)
        return options
