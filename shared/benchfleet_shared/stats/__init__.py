"""From samples to verdicts; docs/statistics.md explains the method.

The names here load NumPy on first use, so that a process which needs only `stats.order` or
`stats.summary` stays small.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from benchfleet_shared.stats.calibration import Calibration, calibrate
    from benchfleet_shared.stats.comparison import compare
    from benchfleet_shared.stats.stopping import Experiment, replay
else:
    _HOMES = {
        "Calibration": "calibration",
        "Experiment": "stopping",
        "calibrate": "calibration",
        "compare": "comparison",
        "replay": "stopping",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


__all__ = ["Calibration", "Experiment", "calibrate", "compare", "replay"]
