"""Agents, their hardware, and repositories."""

from datetime import datetime

from benchfleet_shared.documents.base import Document


class Gpu(Document):
    """One GPU, or one MIG instance."""

    uuid: str
    model: str
    memory_bytes: int
    compute_capability: str
    mig: bool
    fault: str | None
    """Why it is out of service."""


class Hardware(Document):
    """An agent's machine."""

    hostname: str
    os: str
    architecture: str
    cpu_model: str
    cpus: int
    memory_bytes: int
    gpus: list[Gpu]
    gpu_driver: str | None
    cuda: str | None
    gpu_fault: str | None


class Agent(Document):
    """A program that takes jobs on one machine."""

    id: str
    name: str
    state: str
    """`idle`, `busy`, `draining`, `drained`, `disk-full` or `offline`."""
    labels: list[str]
    hardware: Hardware
    version: str
    repositories: list[str]
    """Those that it serves; empty for all."""
    share_machine: bool
    allow_untrusted: bool
    executors: list[str]
    features: list[str]
    disk_fault: str | None
    run: str | None
    """The id of the run that it is working on."""
    last_seen_at: datetime | None


class Repository(Document):
    """A git repository that may be measured."""

    name: str
    url: str
    public: bool
    """Whether its runs and trends can be read without a token."""
    created_at: datetime | None
