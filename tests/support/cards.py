"""Sets what the fake NVML shows: from a test, or as a script from a job's command.

cards.py FILE KEY=JSON... KEY+=NUMBER...     changes the first card
"""

import json
import sys
from pathlib import Path

GIB = 1 << 30


def card(uuid, name="NVIDIA L40S", gib=48, **state):
    idle = {"used": GIB, "celsius": 35, "mhz": 210, "reasons": 0x1, "pids": []}
    meters = {"milliwatts": 30_000, "millijoules": 0}
    return {
        "uuid": uuid,
        "name": name,
        "total": gib * GIB,
        "capability": [8, 9],
        **idle,
        **meters,
        **state,
    }


class Cards:
    def __init__(self, path):
        self.path = Path(path)
        self.env = {"FAKE_NVML": str(path), "PYTHONPATH": str(Path(__file__).parent / "nvml")}
        self.script = f"{sys.executable} -S {__file__} {path}"
        asked = self.path.with_suffix(".asked")
        self.until_read = (
            f"for _ in 1 2; do rm -f {asked}; until [ -e {asked} ]; do sleep 0.02; done; done"
        )
        """A command that waits until the card's processes have been listed anew."""

    def install(self, *cards, **machine):
        self.path.with_suffix(".new").write_text(json.dumps({"cards": cards, **machine}))
        self.path.with_suffix(".new").replace(self.path)
        return self

    def change(self, *settings):
        state = json.loads(self.path.read_text())
        cards = state.pop("cards")
        for key, _, value in (each.partition("=") for each in settings):
            earlier = cards[0][key[:-1]] if key.endswith("+") else None
            cards[0][key.rstrip("+")] = (
                json.loads(value) if earlier is None else earlier + int(value)
            )
        self.install(*cards, **state)


if __name__ == "__main__":
    Cards(sys.argv[1]).change(*sys.argv[2:])
