"""Runs a fleet through a plan of work and faults, lets it come to rest, and gathers evidence."""

import random
from collections import Counter
from dataclasses import dataclass

from tests.faults import plan
from tests.faults.cluster import LOG_LIMIT_BYTES, Cluster
from tests.faults.evidence import Evidence, gather
from tests.faults.injections import Strike
from tests.faults.waiting import Crew
from tests.faults.workload import Order, Workload


@dataclass(frozen=True)
class Outcome:
    evidence: Evidence
    faults: Counter
    """Of each kind, those that struck while an attempt was live."""


def run(folder, seed, jobs=0, coordinators=2, agents=3, on_wave=lambda number, wave: None):
    """With no `jobs`, the least that has every kind of fault and of work."""
    crew, struck = Crew(), []
    with Cluster(folder, crew, coordinators, agents) as cluster:
        cluster.open(seed, blob_bytes=(jobs + 100) * 2 * LOG_LIMIT_BYTES)
        workload, threads = Workload(cluster), []
        try:
            for number, wave in enumerate(plan.waves(seed, jobs), 1):
                on_wave(number, wave)
                threads = [crew.start(workload.feed, wave.orders)]
                for kind in wave.faults:
                    dice = random.Random(f"{seed} {number} {kind}")
                    strike = _strike_at_held_job if wave.aimed else _strike_at_random
                    threads.append(crew.start(strike, cluster, workload, dice, kind, struck))
                crew.join(threads)
            # An agent that is connected but never given work would otherwise go unnoticed.
            workload.submit(Order("roll-call"))
            _come_to_rest(cluster, workload)
            return Outcome(gather(cluster, workload), Counter(struck))
        finally:
            crew.dismiss()
            for thread in threads:
                thread.join()


def _strike_at_held_job(cluster, workload, dice, kind, struck):
    ticket = workload.submit(Order(held=True, followed=True))
    getattr(Strike(cluster, workload, dice, workload.agent_holding(ticket), aimed=True), kind)()
    struck.append(kind)
    workload.release(ticket)


def _strike_at_random(cluster, workload, dice, kind, struck):
    cluster.crew.pause(dice.uniform(0.3, 2))
    busy = cluster.observer.busy_agents()
    agent = dice.choice(busy or cluster.agents)
    getattr(Strike(cluster, workload, dice, agent, aimed=False), kind)()
    if busy:
        struck.append(kind)


def _come_to_rest(cluster, workload):
    cluster.crew.until("every run, delivery and post to be done", cluster.observer.is_at_rest)
    cluster.crew.until("the agents to empty their spools", lambda: not cluster.spools())
    workload.finish_errands()
