"""Prometheus metrics. The gauges are the whole fleet's, and the same from every coordinator."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from prometheus_client import REGISTRY, generate_latest
from prometheus_client.core import GaugeMetricFamily
from sqlmodel import Session, col, func, select

from benchfleet_coordinator.scheduling.requirements import AgentRequirements
from benchfleet_coordinator.store import agents, attempts, outbox, runs
from benchfleet_coordinator.store.tables.core import Attempt, Job, Queue
from benchfleet_coordinator.store.tables.forge import WebhookDelivery
from benchfleet_coordinator.views import messages
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.v1 import control_pb2

_NEEDS = ["repository", "labels", "gpus", "gpu_model", "gpu_memory_bytes", "container", "trusted"]


class _Scrape(list[GaugeMetricFamily]):
    def collect(self) -> "_Scrape":
        return self


def exposition(session: Session, now: datetime) -> bytes:
    gauges = _Scrape([*_queues(session, now), *_fleet(session, now), *_mail(session)])
    return generate_latest(gauges) + generate_latest(REGISTRY)


def _queues(session: Session, now: datetime) -> Iterator[GaugeMetricFamily]:
    """An empty queue reads 0, so that an autoscaler can tell it from a failed scrape."""
    depths: Counter[tuple[str, ...]] = Counter()
    waits: dict[tuple[str, ...], float] = {}
    for row in session.exec(select(Queue)).all():
        counted = select(func.count(), func.min(Job.ready_at)).where(runs.ready_in(row.id))
        (depth, oldest), labels = session.exec(counted).one(), _labels(AgentRequirements.of(row))
        depths[labels] += depth
        waits[labels] = max(waits.get(labels, 0), (now - (oldest or now)).total_seconds())
    for name, meaning, values in (
        ("queued_jobs", "Jobs that wait for an agent, by what they need.", depths),
        ("longest_wait_seconds", "How long the first of those has waited.", waits),
    ):
        gauge = GaugeMetricFamily(f"benchfleet_{name}", meaning, labels=_NEEDS)
        for labels, value in values.items():
            gauge.add_metric(labels, value)
        yield gauge


def _labels(needs: AgentRequirements) -> tuple[str, ...]:
    gpus = needs.gpus
    return (
        needs.repository,
        ",".join(needs.labels),
        str(gpus.count if gpus else 0),
        (gpus and gpus.model) or "",
        str((gpus and gpus.memory_bytes) or 0),
        str(needs.container).lower(),
        str(needs.trusted).lower(),
    )


def _fleet(session: Session, now: datetime) -> Iterator[GaugeMetricFamily]:
    busy = set(session.exec(select(Attempt.agent_id).where(attempts.LIVE)))
    yield GaugeMetricFamily("benchfleet_running_jobs", "Jobs that an agent holds.", len(busy))
    states = Counter(messages.agent_state(e, e.id in busy, now) for e in agents.listed(session))
    gauge = GaugeMetricFamily("benchfleet_agents", "Agents, by state.", labels=["state"])
    for state in control_pb2.AgentState.values()[1:]:
        gauge.add_metric([enum_word(state, control_pb2.AgentState) or ""], states[state])
    yield gauge


def _mail(session: Session) -> Iterator[GaugeMetricFamily]:
    pending = session.exec(
        select(func.count()).where(col(WebhookDelivery.due_at).is_not(None))
    ).one()
    yield GaugeMetricFamily("benchfleet_inbox_events", "Events yet to be acted on.", pending)
    waits = Counter(each.due_at is not None for each in outbox.undelivered(session))
    gauge = GaugeMetricFamily("benchfleet_outbox_messages", "Undelivered ones.", labels=["state"])
    gauge.add_metric(["waiting"], waits[True])
    gauge.add_metric(["given-up"], waits[False])
    yield gauge
