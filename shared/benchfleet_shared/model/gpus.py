"""A job's GPU requirements, and which of a machine's GPUs meet them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from benchfleet_shared.text.quantities import format_value, plural

if TYPE_CHECKING:
    from benchfleet_shared.v1.jobs_pb2 import Gpu

# Bits of NVML's reasons for lowering the clocks. The others, such as idleness, are harmless.
POWER_CAP = 0x4
SLOWDOWNS = {0x60: "thermal slowdown", 0x80: "a power brake", 0x8: "hardware slowdown"}


@dataclass(frozen=True)
class GpuNeed:
    """The number, model and memory of the GPUs that a job needs."""

    count: int
    model: str | None = None
    memory_bytes: int | None = None

    def candidates(self, gpus: Iterable[Gpu]) -> list[Gpu]:
        """The working GPUs of the first matching model of which there are enough; else empty."""
        by_model: dict[tuple[str, bool], list[Gpu]] = {}
        for gpu in gpus:
            # Whole words are matched, so that L4 does not match L40S.
            named = _words(self.model or "") <= _words(gpu.model)
            if named and gpu.memory_bytes >= (self.memory_bytes or 0) and not gpu.fault:
                by_model.setdefault((gpu.model, gpu.mig), []).append(gpu)
        return next((alike for alike in by_model.values() if len(alike) >= self.count), [])

    def __str__(self) -> str:
        memory = f" with {format_value(self.memory_bytes, 'bytes')}" if self.memory_bytes else ""
        return plural(self.count, f"{self.model} GPU" if self.model else "GPU") + memory


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", name.lower()))
