"""Prometheus metrics. The gauges describe the whole fleet, so every coordinator gives the same."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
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

_QUEUE_LABELS = [
    "repository",
    "labels",
    "gpus",
    "gpu_model",
    "gpu_memory_bytes",
    "container",
    "trusted",
]
_LabelValues = tuple[str, ...]


@dataclass(frozen=True)
class _Collector:
    """Gauges that have been read already, in the form that `generate_latest` takes."""

    gauges: list[GaugeMetricFamily]

    def collect(self) -> list[GaugeMetricFamily]:
        return self.gauges


def prometheus_text(session: Session, now: datetime) -> bytes:
    """Return the fleet's gauges and this process's counters, in Prometheus's text format."""
    gauges = [*_queue_gauges(session, now), *_agent_gauges(session, now), *_backlog_gauges(session)]
    return generate_latest(_Collector(gauges)) + generate_latest(REGISTRY)


def _queue_gauges(session: Session, now: datetime) -> Iterator[GaugeMetricFamily]:
    """An empty queue reads 0, so that an autoscaler can tell it from a failed scrape."""
    job_counts: Counter[_LabelValues] = Counter()
    wait_seconds: dict[_LabelValues, float] = {}
    for queue in session.exec(select(Queue)).all():
        query = select(func.count(), func.min(Job.ready_at)).where(runs.ready_in(queue.id))
        count, oldest_ready_at = session.exec(query).one()
        waited = (now - oldest_ready_at).total_seconds() if oldest_ready_at else 0
        # Queues that differ only in priority or features have the same labels.
        labels = _label_values(AgentRequirements.of(queue))
        job_counts[labels] += count
        wait_seconds[labels] = max(wait_seconds.get(labels, 0), waited)
    yield _queue_gauge(
        "benchfleet_queued_jobs", "Jobs that wait for an agent, by what they need.", job_counts
    )
    yield _queue_gauge(
        "benchfleet_longest_wait_seconds",
        "How long the oldest queued job has waited, by what it needs.",
        wait_seconds,
    )


def _queue_gauge(
    name: str, description: str, values: Mapping[_LabelValues, float]
) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(name, description, labels=_QUEUE_LABELS)
    for labels, value in values.items():
        gauge.add_metric(labels, value)
    return gauge


def _label_values(needs: AgentRequirements) -> _LabelValues:
    """Return a queue's value for each of `_QUEUE_LABELS`."""
    gpus = needs.gpus
    return (
        needs.repository,
        ",".join(needs.labels),
        str(gpus.count if gpus else 0),
        gpus.model if gpus and gpus.model else "",
        str(gpus.memory_bytes if gpus and gpus.memory_bytes else 0),
        str(needs.container).lower(),
        str(needs.trusted).lower(),
    )


def _agent_gauges(session: Session, now: datetime) -> Iterator[GaugeMetricFamily]:
    busy_ids = set(session.exec(select(Attempt.agent_id).where(attempts.LIVE)))
    yield GaugeMetricFamily(
        "benchfleet_running_jobs", "Jobs that an agent is working on.", len(busy_ids)
    )
    counts = Counter(
        messages.agent_state(agent, agent.id in busy_ids, now) for agent in agents.listed(session)
    )
    gauge = GaugeMetricFamily("benchfleet_agents", "Agents, by state.", labels=["state"])
    for state in control_pb2.AgentState.values():
        if word := enum_word(state, control_pb2.AgentState):
            gauge.add_metric([word], counts[state])
    yield gauge


def _backlog_gauges(session: Session) -> Iterator[GaugeMetricFamily]:
    pending = select(func.count()).where(col(WebhookDelivery.due_at).is_not(None))
    yield GaugeMetricFamily(
        "benchfleet_inbox_events",
        "Events from forges that have not been handled yet.",
        session.exec(pending).one(),
    )
    counts = Counter(
        "waiting" if message.due_at else "given-up" for message in outbox.undelivered(session)
    )
    gauge = GaugeMetricFamily(
        "benchfleet_outbox_messages",
        "Comments, statuses and publications that have not been delivered, by state.",
        labels=["state"],
    )
    for state in ("waiting", "given-up"):
        gauge.add_metric([state], counts[state])
    yield gauge
