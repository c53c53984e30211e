"""One lockstep round: pairs up the benchmarks that the sides announce, and measures each pair."""

import contextlib
import os
import random
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from benchfleet_agent.processes import stop_descendants
from benchfleet_agent.worker.measuring.modes.lockstep.channel import (
    Announcement,
    Channel,
    ProtocolError,
    SliceFailedError,
)
from benchfleet_agent.worker.measuring.modes.lockstep.estimate import Estimator
from benchfleet_agent.worker.measuring.modes.lockstep.trial import try_benchmark
from benchfleet_agent.worker.measuring.modes.lockstep.turns import Pace, Turns
from benchfleet_shared.model.samples import Side


@dataclass(frozen=True)
class SessionSettings:
    """What one round measures, and for how long."""

    benchmarks: Mapping[Side, Sequence[str]]
    """The benchmarks to measure on each side, in the order in which the side runs them."""
    aliases: Mapping[str, str]
    seconds_each: float
    trial_seconds: float
    cpu: int | None
    """The core that the sides of a serial benchmark share."""
    seed: int


@dataclass
class Session:
    """The thread that grants slices while both sides' commands run.

    It grants one only when every side is waiting, so no set-up runs during a slice.
    """

    channels: Sequence[Channel]
    settings: SessionSettings
    paces: dict[str, Pace]
    """Kept from round to round. A benchmark that has none gets its trial."""
    reject: Callable[[str, str], None]
    announced: set[str] = field(default_factory=set)
    measured: set[str] = field(default_factory=set)
    """Those that took turns on all the sides that have them."""
    seconds_in_slices: float = 0
    broken: str | None = None
    """Why the commands had to be stopped, if they were."""
    _current: set[str] = field(default_factory=set)
    _thread: threading.Thread | None = None
    _error: BaseException | None = None

    def on_start(self, parent_pids: Sequence[int]) -> None:
        for channel, pid in zip(self.channels, parent_pids, strict=True):
            channel.parent_pid = pid
        self._thread = threading.Thread(target=self._run, name="lockstep")
        self._thread.start()

    def on_exit(self, index: int) -> None:
        self.channels[index].note_exit()

    def close(self) -> None:
        for channel in self.channels:
            channel.abandon()
        if self._thread:
            self._thread.join()
        for channel in self.channels:
            channel.close()
        if self._error:
            raise self._error

    def _run(self) -> None:
        try:
            self._serve()
            return
        except ProtocolError as error:
            self.broken = str(error)
            for name in self._current:
                self.reject(name, self.broken)
        except BaseException as error:
            self._error = error
        for channel in self.channels:
            stop_descendants(channel.parent_pid)

    def _serve(self) -> None:
        waiting: dict[Channel, Announcement] = {}
        served = self.channels
        while True:
            for channel in served:
                waiting.pop(channel, None)
            for channel in served:
                self._current = {each.name for each in waiting.values()}
                if announced := channel.next_benchmark():
                    name = self.settings.aliases.get(announced.name, announced.name)
                    waiting[channel] = announced._replace(name=name)
            if not waiting:
                return
            served = self._choose(
                {each: waiting[each] for each in self.channels if each in waiting}
            )
            self._measure({each: waiting[each] for each in served})

    def _choose(self, waiting: Mapping[Channel, Announcement]) -> list[Channel]:
        """The sides to serve next: both if they are at the same benchmark, and otherwise one."""
        if len({each.name for each in waiting.values()}) == 1:
            return list(waiting)

        def distance(channel: Channel) -> float:
            """How late the other side runs this side's benchmark."""
            [other] = (each.side for each in waiting if each is not channel)
            order, name = self.settings.benchmarks[other], waiting[channel].name
            return order.index(name) if name in order else float("inf")

        return [max(waiting, key=distance)]

    def _measure(self, waiting: Mapping[Channel, Announcement]) -> None:
        [name] = {each.name for each in waiting.values()}
        self._current = {name}
        self.announced.add(name)
        expected = {side for side, names in self.settings.benchmarks.items() if name in names}
        is_complete = expected == {each.side for each in waiting}
        exact = {e.side: a.total_calls for e, a in waiting.items() if a.total_calls}
        pace = self.paces.get(name, Pace()) if is_complete else Pace()
        # A trial's slices are not in pairs, so the rounds' estimator must not learn from them.
        estimator = pace.estimator if name in self.paces else Estimator()
        chance = random.Random(f"{self.settings.seed} {name}")
        turns = Turns(list(waiting), exact, pace, chance)
        started = time.monotonic()
        try:
            if is_complete:
                self._take_turns(name, turns)
            elif exact:
                turns.measure(0)
            else:
                turns.take_turn(0)  # Its result is not used, but its program needs a figure.
        except SliceFailedError as error:
            [failed] = error.args
            self.reject(name, f"it failed on {failed} in a slice")
            for channel in waiting:
                if channel.side != failed:
                    channel.finish(1)
            return
        self.seconds_in_slices += time.monotonic() - started
        per_call = estimator.per_call(turns.timed)
        for channel in waiting:
            channel.finish(per_call[channel.side])

    def _take_turns(self, name: str, turns: Turns) -> None:
        settings = self.settings
        if name in self.paces:
            turns.cpu = settings.cpu if turns.pace.serial else None
            with _pinned(turns.cpu):
                turns.measure(settings.seconds_each)
        elif reason := try_benchmark(turns, settings.cpu, settings.trial_seconds):
            self.reject(name, reason)
            return
        self.paces[name] = turns.pace
        self.measured.add(name)


@contextlib.contextmanager
def _pinned(cpu: int | None) -> Iterator[None]:
    """Keep this thread on the sides' core, which then never idles and so wakes without delay."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, before if cpu is None else {cpu})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
