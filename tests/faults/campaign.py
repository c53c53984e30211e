"""Runs a fleet through a plan of work and faults, waits until it is idle, and gathers evidence."""

import random
from collections import Counter
from dataclasses import dataclass

from tests.faults import plan
from tests.faults.cluster import CURRENT, LOG_LIMIT_BYTES, Cluster
from tests.faults.evidence import Evidence, gather
from tests.faults.injections import NEED_A_CURRENT_AGENT, FaultInjector
from tests.faults.waiting import ThreadGroup
from tests.faults.workload import RunSpec, Workload


@dataclass(frozen=True)
class CampaignResult:
    """What a campaign left behind, and the faults that it injected."""

    evidence: Evidence
    faults: Counter
    """How many faults of each kind were injected while an attempt was live."""
    old_agents: list
    """The names of the agents that were of the old release."""


def run(folder, seed, jobs=0, coordinators=2, agents=3, on_wave=lambda number, wave: None):
    """Run a campaign. With no `jobs`, it is the shortest that has every kind of fault and work."""
    threads = ThreadGroup()
    injected = []
    with Cluster(folder, threads, coordinators, agents) as cluster:
        cluster.open(seed, blob_bytes=(jobs + 100) * 2 * LOG_LIMIT_BYTES)
        workload = Workload(cluster)
        started = []
        try:
            for number, wave in enumerate(plan.waves(seed, jobs), 1):
                on_wave(number, wave)
                # One user alone cannot submit as fast as the agents work.
                started = [threads.start(workload.feed, wave.specs[n::2]) for n in range(2)]
                for kind in wave.faults:
                    rng = random.Random(f"{seed} {number} {kind}")
                    inject = _inject_into_held_job if wave.aimed else _inject_at_random
                    started.append(threads.start(inject, cluster, workload, rng, kind, injected))
                threads.join(started)
            # An agent that is connected but never given work would otherwise go unnoticed.
            workload.submit(RunSpec("roll-call"))
            _wait_until_idle(cluster, workload)
            return CampaignResult(gather(cluster, workload), Counter(injected), cluster.old_agents)
        finally:
            threads.cancel()
            for thread in started:
                thread.join()


def _inject_into_held_job(cluster, workload, rng, kind, injected):
    suite = CURRENT if kind in NEED_A_CURRENT_AGENT else "single"
    ticket = workload.submit(RunSpec(suite, held=True, followed=True))
    getattr(FaultInjector(cluster, workload, rng, workload.agent_holding(ticket), ticket), kind)()
    injected.append(kind)
    workload.release(ticket)


def _inject_at_random(cluster, workload, rng, kind, injected):
    cluster.threads.pause(rng.uniform(0.3, 2))
    busy = cluster.observer.busy_agents()
    able = cluster.current_agents if kind in NEED_A_CURRENT_AGENT else cluster.agents
    agent = rng.choice([name for name in busy if name in able] or able)
    getattr(FaultInjector(cluster, workload, rng, agent), kind)()
    if busy:
        injected.append(kind)


def _wait_until_idle(cluster, workload):
    cluster.threads.until("every run, delivery and post to be done", cluster.observer.is_idle)
    cluster.threads.until("the agents to empty their spools", lambda: not cluster.spools())
    workload.join_background()
