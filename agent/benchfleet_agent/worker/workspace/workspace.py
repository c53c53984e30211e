"""The checkouts of base and head, and the executor that runs commands in them."""

import contextlib
import dataclasses
import os
import re
import shlex
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchfleet_agent.errors import JobFailedError, MissingFilesError
from benchfleet_agent.executors import contract
from benchfleet_agent.executors.container import ContainerExecutor
from benchfleet_agent.executors.process import ProcessExecutor, SpareLauncher
from benchfleet_agent.executors.sandbox import SandboxExecutor, SandboxMounts
from benchfleet_agent.executors.side_dirs import SideDirs
from benchfleet_agent.mirrors import mark_to_be_whole
from benchfleet_agent.processes import TAG_VARIABLE
from benchfleet_agent.worker.command_runner import CommandResult, CommandRunner
from benchfleet_agent.worker.gpus.allocation import GpuAllocation
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker.workspace import packages
from benchfleet_agent.worker.workspace.builds import KeptBuilds
from benchfleet_agent.worker.workspace.caches import Caches
from benchfleet_agent.worker.workspace.checkout import check_out
from benchfleet_agent.worker.workspace.images import Images
from benchfleet_agent.worker.workspace.sides import Checkout
from benchfleet_agent.worker.workspace.submodules import SubmoduleSource
from benchfleet_agent.worker_request import WorkerRequest
from benchfleet_shared.git.command import Git, GitError
from benchfleet_shared.git.mirror import Mirror
from benchfleet_shared.host.files import remove_tree
from benchfleet_shared.model.plan import ExecutorKind, Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.rpc.convert import enum_member
from benchfleet_shared.v1 import jobs_pb2

_MAX_LISTING_BYTES = 2 << 20
_FLUSH_EVERY_SECONDS = 0.25
# A clone of a checkout and git-lfs leave no mark, so only their errors show that they lack files.
_MISSING_FILES = re.compile(
    "promisor|possible repository corruption|(bad|invalid) object"
    "|unable to read (sha1 file|[0-9a-f]{40})|Could not scan for Git LFS"
)
_TRUSTING_GIT_CONFIG = "[include]\npath = /etc/gitconfig\n[safe]\ndirectory = *\n"


class Workspace:
    """Everything that one attempt has on disk, and the way to run commands there."""

    commands: CommandRunner
    """Set by `start_executor`."""

    def __init__(self, plan: Plan, request: WorkerRequest, reporter: Reporter) -> None:
        self._plan = plan
        self._settings = request.job_settings
        self._reporter = reporter
        data_dir = request.data_dir
        assignment = request.assignment
        self._kind = (
            enum_member(assignment.executor, ExecutorKind, jobs_pb2.Executor)
            or ExecutorKind.SANDBOX
        )
        self._mirrors = Git(
            data_dir.mirrors,
            timeout_seconds=plan.timeout_seconds,
            raise_if_cancelled=reporter.raise_if_cancelled,
            silence_seconds=self._settings.git_silence_seconds,
            on_progress=self._show_progress,
        )
        self.mirror = Mirror(plan.repository_url, self._mirrors)
        self._has_whole_history = self._settings.fetches_every_file(plan)
        self._submodules = SubmoduleSource(
            self.mirror,
            self._mirrors,
            plan.trusted,
            self._settings.submodule_hosts,
            data_dir.workspace,
            self._has_whole_history,
        )
        self.caches = Caches(data_dir.caches, plan, self._kind, reporter)
        # A build may change its container, which is not kept, or write a secret to the disk.
        may_keep = self._kind == ExecutorKind.PROCESS and plan.trusted and not plan.secrets
        self.builds = None
        if (self._settings.keep_builds or plan.keep_builds) and plan.build and may_keep:
            self.builds = KeptBuilds(data_dir.builds, plan, self.mirror.git, reporter)
        self.images = Images(self._settings.engine, plan, reporter)
        self.checkouts = {}
        for side in plan.sides:
            dirs = SideDirs(
                data_dir.workspace / side.side, data_dir.inputs, self._kind != ExecutorKind.PROCESS
            )
            inherited = {
                **self._settings.env[self._kind],
                **self._homes(dirs),
                TAG_VARIABLE: data_dir.process_tag,
            }
            self.checkouts[side.side] = Checkout(side, dirs, inherited, dict(assignment.secrets))

    def check_out(self, side: Side) -> None:
        dirs = self.checkouts[side].dirs
        commit = self.checkouts[side].plan.commit
        self._reporter.start_step(
            jobs_pb2.STEP_CHECKOUT, side, f"Checking out {side} at {commit[:10]}"
        )
        dirs.make()
        self.checkouts[side].only_file.write_text("")
        find = self._submodules.find
        wanted = self._plan.submodules
        mark = dirs.job_path(self.checkouts[side].missing_mark)
        dirs.git_alternates.update(
            check_out(self.mirror, commit, dirs.checkout, self._mirrors, find, wanted, mark)
        )
        for path in wanted.paths if wanted and side == Side.HEAD else ():
            if not (dirs.checkout / path).exists():
                self._reporter.caveat(f"`submodules` names {path}, which head lacks.")

    def replace_heads_files(self, commit: str, paths: Sequence[str]) -> None:
        """Give head another commit's version of these paths, before anything has run in it."""
        git = dataclasses.replace(self._mirrors, directory=self.checkouts[Side.HEAD].directory)
        literal = [f":(literal){path}" for path in paths]
        try:
            git.run("restore", f"--source={commit}", "--staged", "--worktree", "--", *literal)
        except GitError as error:
            raise JobFailedError(f"cannot take `from-head` from {commit[:10]}: {error}") from error

    def start_over(self, side: Side) -> None:
        """Discard a side's files and check it out again."""
        dirs = self.checkouts[side].dirs
        self.commands.executor.release(dirs)
        self.caches.forget(side)
        remove_tree(dirs.root)
        self.check_out(side)

    @contextlib.contextmanager
    def start_executor(self, gpus: GpuAllocation | None, spare: SpareLauncher) -> Iterator[None]:
        uuids = [each.uuid for each in gpus.gpus] if gpus else []
        for side in self.checkouts:
            caches = self.caches.variables(self.checkouts[side].dirs)
            self._add_variables(side, {"CUDA_VISIBLE_DEVICES": ",".join(uuids), **caches})
        with contextlib.closing(self._executor(uuids, gpus, spare)) as executor:
            self.commands = CommandRunner(
                executor, self._reporter, self.raise_if_files_were_missing
            )
            yield

    def prepare_side(self, side: Side) -> None:
        """Give a side its image and its caches, before its first command."""
        checkout, head = self.checkouts[side], self.checkouts[Side.HEAD]
        if self._plan.container:
            self.images.provide(checkout, head)
            inherited = {**checkout.inherited_env, **self.images.variables(checkout, head)}
            if self._plan.container.user:
                inherited |= _let_any_user_run_git(checkout.dirs)
            self.checkouts[side] = dataclasses.replace(checkout, inherited_env=inherited)
        if self._plan.caches:
            if side == Side.BASE:
                _touch_all(checkout.directory)
            self.caches.restore(checkout)

    def run(self, side: Side, script: str, **variables: str) -> CommandResult:
        """Run a command that is not measured."""
        checkout = self.checkouts[side]
        env = checkout.env() | self.caches.for_build(side) | variables
        command = contract.Command(script, checkout.dirs, env, merge_output=True)
        return self.commands.run(
            [command], flush_every_seconds=_FLUSH_EVERY_SECONDS, find_first_error=True
        )[0]

    def raise_if_files_were_missing(self, failure_output: str = "") -> None:
        """Raise if a command wanted an older commit's files, and so may have gone wrong."""
        if self._has_whole_history:
            return
        is_marked = any(os.path.lexists(each.missing_mark) for each in self.checkouts.values())
        if is_marked or (_MISSING_FILES.search(failure_output) and self.mirror.is_partial):
            for each in self.checkouts.values():
                mark_to_be_whole(each.dirs.git_alternates)
            raise MissingFilesError

    def packages(self, side: Side) -> str:
        """The Python and Debian packages that the side has, as `Outcome.packages` lists them."""
        checkout = self.checkouts[side]
        if not checkout.dirs.isolated:
            search_path = checkout.env().get("PATH", os.defpath)
            listing = packages.listing_on_host(checkout.directory, search_path)
            return packages.parse_packages(listing)
        listed = checkout.dirs.scratch / "packages"
        target = shlex.quote(checkout.dirs.job_path(listed))
        self.run(side, f"exec >{target}\n{packages.SCRIPT}")
        return packages.parse_packages(checkout.dirs.read_text(listed, _MAX_LISTING_BYTES))

    def _show_progress(self, line: str) -> None:
        self._reporter.log.note(line)
        self._reporter.flush()

    def _add_variables(self, side: Side, variables: dict[str, str]) -> None:
        checkout = self.checkouts[side]
        self.checkouts[side] = dataclasses.replace(
            checkout, own_env={**checkout.own_env, **variables}
        )

    def _executor(
        self, uuids: list[str], gpus: GpuAllocation | None, spare: SpareLauncher
    ) -> contract.Executor:
        job_settings = self._settings
        container = self._plan.container
        if self._kind == ExecutorKind.PROCESS and not gpus:
            return ProcessExecutor(spare)
        spare.close()  # Without one, this job is the worker's last.
        if self._kind == ExecutorKind.CONTAINER:
            assert container
            assert job_settings.engine
            return ContainerExecutor(
                job_settings.engine, self.images.ids, container.user, uuids, job_settings.mounts
            )
        if self._kind == ExecutorKind.SANDBOX:
            return SandboxExecutor(
                SandboxMounts(
                    job_settings.mounts, job_settings.hidden, gpus.device_files if gpus else []
                )
            )
        return ProcessExecutor()

    def _homes(self, dirs: SideDirs) -> dict[str, str]:
        """HOME and TMPDIR for a side that has none. An image has homes only for its own users."""
        home = {"HOME": dirs.job_path(dirs.scratch / "home")}
        engine = self._settings.engine
        if self._kind == ExecutorKind.SANDBOX:
            return home | {"TMPDIR": dirs.job_path(dirs.scratch / "tmp")}
        user = self._plan.container and self._plan.container.user
        lacks_home = engine and not user and not engine.agent_user.startswith("0:")
        return home if self._kind == ExecutorKind.CONTAINER and lacks_home else {}


def _let_any_user_run_git(dirs: SideDirs) -> dict[str, str]:
    """Returns the variables with which git accepts checkouts that its user does not own."""
    # A file, since git before 2.38 ignores `safe.directory` in GIT_CONFIG_COUNT's settings.
    config = dirs.inputs / "gitconfig"
    config.write_text(_TRUSTING_GIT_CONFIG)
    config.chmod(0o644)
    return {"GIT_CONFIG_SYSTEM": dirs.job_path(config)}


def _touch_all(checkout: Path) -> None:
    """Make base's sources newer than the cache that head has just built, so that make rebuilds."""
    now = time.time_ns()
    for folder, _, names in os.walk(checkout):
        for name in names:
            os.utime(Path(folder, name), ns=(now, now), follow_symlinks=False)
