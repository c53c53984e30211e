"""The rows of a comparison."""

from benchfleet_shared.documents.base import Document
from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.verdicts import Verdict


class Acceptance(Document):
    """Somebody's word that a regression is meant."""

    by: str
    reason: str


class Cause(Document):
    """A function whose own time changed."""

    function: str
    file: str | None
    line: int | None
    base: float
    """Its seconds in one call of the benchmark."""
    head: float
    in_diff: bool
    callee: str | None
    """The function outside the repository in which it spends most of that time."""


class Profile(Document):
    """A benchmark's profiles."""

    profiler: str | None
    base: str | None
    """The path of base's profile among the job's artifacts."""
    head: str | None
    note: str | None


class Benchmark(Document):
    """The result for one metric of one benchmark."""

    name: str
    metric: str
    unit: str
    better: Better | None
    base: float | None
    head: float | None
    change: float | None
    """head / base - 1."""
    interval: tuple[float, float] | None
    """The range in which the true change lies."""
    verdict: Verdict
    primary: bool
    """False for a metric that is shown beside its benchmark's main one."""
    rounds: int
    difference: float | None
    """head - base."""
    difference_interval: tuple[float, float] | None
    """Replaces `interval` where a value of zero leaves no ratio."""
    basis: str | None
    """The statistical test behind the interval."""
    detectable: float | None
    """The smallest change that these rounds could have shown."""
    detectable_share: float | None
    """A slowdown in a smaller share of the rounds could have gone unseen."""
    fails_gate: bool
    note: str | None
    accepted: Acceptance | None
    tests: tuple[str, ...] = ()
    """Only for a row that counts changed tests: the first 1,000 names. `head` is their number."""
    causes: tuple[Cause, ...] = ()
    """Only for a row that was profiled; the largest change first."""
    profile: Profile | None = None
