"""A program that follows the protocol, and reports the times that a model gives it.

It runs as a job's command. `model.py` beside it defines BENCHMARKS, which maps each name to a
function from a call to its seconds. Outside lockstep, it reports the first call's.
"""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import model

SIDE, FOLDER = os.environ["BENCH_SIDE"], os.environ.get("BENCH_LOCKSTEP")
LOG = Path(os.environ["LOG"])


def note(*words):
    with LOG.open("a") as log:
        print(os.environ["BENCH_ROUND"], SIDE, *words, file=log)


def take_turns(name, cost):
    call = SimpleNamespace(number=0, since_switch=0, in_lockstep=True)
    with Path(FOLDER, "to-agent").open("w", 1) as out, Path(FOLDER, "from-agent").open() as replies:
        print("ready", name, file=out)
        while (reply := replies.readline().split())[0] == "run":
            if LOG.read_text().splitlines()[-1].split()[1] != SIDE:
                call.since_switch = 0
            note("begins", name)
            seconds = 0
            for _ in range(int(reply[1])):
                call.number += 1
                seconds += (one := cost(call))
                call.since_switch += one
            note("ends", name)
            print("took", seconds, "serial", file=out)
    return float(reply[1])


Path(os.environ["BENCH_TAKES_TURNS"]).touch()
only = Path(os.environ["BENCH_ONLY"]).read_text().split()
rows = []
for name, cost in model.BENCHMARKS.items():
    if name in only or not only or hasattr(model, "RUNS_ALL"):
        note("sets-up", name)
        alone = SimpleNamespace(number=1, since_switch=9, in_lockstep=False)
        rows.append(
            {"name": name, "unit": "s", "value": take_turns(name, cost) if FOLDER else cost(alone)}
        )
print(json.dumps(rows))
