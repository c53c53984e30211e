"""Where an attempt plays: each side's room, and the executor that runs commands in them."""

import contextlib
import dataclasses
import os
import time
from collections.abc import Iterator
from pathlib import Path

from benchfleet_agent.executors import contract
from benchfleet_agent.executors.container import ContainerExecutor
from benchfleet_agent.executors.process import ProcessExecutor
from benchfleet_agent.executors.sandbox import SandboxExecutor, View
from benchfleet_agent.executors.side_dirs import Room
from benchfleet_agent.processes import MARK
from benchfleet_agent.worker.command_runner import Finished, Shell
from benchfleet_agent.worker.gpus.allocation import Allotment
from benchfleet_agent.worker.reporting.reporter import Journal
from benchfleet_agent.worker.workspace.builds import KeptBuilds
from benchfleet_agent.worker.workspace.caches import Caches
from benchfleet_agent.worker.workspace.checkout import check_out
from benchfleet_agent.worker.workspace.images import Images
from benchfleet_agent.worker.workspace.sides import Checkout
from benchfleet_agent.worker.workspace.submodules import SubmoduleSource
from benchfleet_agent.worker_request import Order
from benchfleet_shared.git.command import Git, Mirror
from benchfleet_shared.host.files import remove_tree
from benchfleet_shared.model.plan import ExecutorKind, Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.rpc.convert import enum_member
from benchfleet_shared.v1 import jobs_pb2

_SHARE_EVERY_SECONDS = 0.25


class Stage:
    shell: Shell
    """There while the stage is open."""

    def __init__(self, plan: Plan, order: Order, journal: Journal) -> None:
        self._plan = plan
        self._rules = order.rules
        self._journal = journal
        layout, assignment = order.layout, order.assignment
        self._kind = (
            enum_member(assignment.executor, ExecutorKind, jobs_pb2.Executor)
            or ExecutorKind.SANDBOX
        )
        self._mirrors = Git(layout.mirrors, check_in=journal.check_in)
        self.mirror = Mirror(plan.repository_url, self._mirrors)
        self._submodules = SubmoduleSource(
            self.mirror, self._mirrors, plan.trusted, self._rules.submodule_hosts, layout.workspace
        )
        self.caches = Caches(layout.caches, plan, self._kind, journal)
        # A container's build may change the container, and a secret must not lie on the disk.
        may_keep = self._kind == ExecutorKind.PROCESS and plan.trusted and not plan.secrets
        self.builds = None
        if self._rules.keep_builds and plan.build and may_keep:
            self.builds = KeptBuilds(layout.builds, plan, self.mirror.git, journal)
        self.images = Images(self._rules.engine, plan, journal)
        self.checkouts = {}
        for side in plan.sides:
            room = Room(
                layout.workspace / side.side, layout.given, self._kind != ExecutorKind.PROCESS
            )
            inherited = {**self._rules.env[self._kind], **self._homes(room), MARK: layout.mark}
            self.checkouts[side.side] = Checkout(side, room, inherited, dict(assignment.secrets))

    def check_out(self, side: Side) -> None:
        room, commit = self.checkouts[side].room, self.checkouts[side].plan.commit
        self._journal.enter(jobs_pb2.STEP_CHECKOUT, side, f"Checking out {side} at {commit[:10]}")
        room.make()
        self.checkouts[side].only_file.write_text("")
        find, wanted = self._submodules.find, self._plan.submodules
        room.borrowed.update(
            check_out(self.mirror, commit, room.checkout, self._mirrors, find, wanted)
        )
        for path in wanted.paths if wanted and side == Side.HEAD else ():
            if not (room.checkout / path).exists():
                self._journal.caveat(f"`submodules` names {path}, which head lacks.")

    def start_over(self, side: Side) -> None:
        room = self.checkouts[side].room
        self.shell.executor.vacate(room)
        self.caches.forget(side)
        remove_tree(room.root)
        self.check_out(side)

    @contextlib.contextmanager
    def opened(self, gpus: Allotment | None) -> Iterator[None]:
        uuids = [each.uuid for each in gpus.gpus] if gpus else []
        for side in self.checkouts:
            caches = self.caches.variables(self.checkouts[side].room)
            self._add_variables(side, {"CUDA_VISIBLE_DEVICES": ",".join(uuids), **caches})
        with contextlib.closing(self._executor(uuids, gpus)) as executor:
            self.shell = Shell(executor, self._journal)
            yield

    def furnish(self, side: Side) -> None:
        """Give a side its image and its caches, before its first command."""
        checkout, head = self.checkouts[side], self.checkouts[Side.HEAD]
        if self._plan.container:
            self.images.provide(checkout, head)
            inherited = {**checkout.inherited_env, **self.images.variables(checkout, head)}
            self.checkouts[side] = dataclasses.replace(checkout, inherited_env=inherited)
        if self._plan.caches:
            if side == Side.BASE:
                _touch_all(checkout.directory)
            self.caches.restore(checkout)

    def run(self, side: Side, script: str, **variables: str) -> Finished:
        """A command that is not measured."""
        checkout = self.checkouts[side]
        env = checkout.env() | self.caches.for_build(side) | variables
        command = contract.Command(script, checkout.room, env, merge_output=True)
        return self.shell.run([command], share_every_seconds=_SHARE_EVERY_SECONDS)[0]

    def _add_variables(self, side: Side, variables: dict[str, str]) -> None:
        checkout = self.checkouts[side]
        self.checkouts[side] = dataclasses.replace(
            checkout, own_env={**checkout.own_env, **variables}
        )

    def _executor(self, uuids: list[str], gpus: Allotment | None) -> contract.Executor:
        rules, container = self._rules, self._plan.container
        if self._kind == ExecutorKind.CONTAINER:
            assert container
            assert rules.engine
            return ContainerExecutor(
                rules.engine, self.images.ids, container.user, uuids, rules.mounts
            )
        if self._kind == ExecutorKind.SANDBOX:
            return SandboxExecutor(
                View(rules.mounts, rules.secret, gpus.device_files if gpus else [])
            )
        return ProcessExecutor()

    def _homes(self, room: Room) -> dict[str, str]:
        """An image has a home only for its own users."""
        home, engine = {"HOME": room.seen(room.scratch / "home")}, self._rules.engine
        if self._kind == ExecutorKind.SANDBOX:
            return home | {"TMPDIR": room.seen(room.scratch / "tmp")}
        named = self._plan.container and self._plan.container.user
        is_stranger = engine and not named and not engine.agents_user.startswith("0:")
        return home if self._kind == ExecutorKind.CONTAINER and is_stranger else {}


def _touch_all(checkout: Path) -> None:
    """Or make would take what head has just built into a cache for newer than base's sources."""
    now = time.time_ns()
    for folder, _, names in os.walk(checkout):
        for name in names:
            os.utime(Path(folder, name), ns=(now, now), follow_symlinks=False)
