"""Sets up a private fleet for a request: its commits, its suite, its secrets and its agent."""

import contextlib
import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import yaml

from benchctl.client.client import Client
from benchctl.local.cache import claim_slot
from benchctl.local.fleet import PrivateFleet, scratch_folder
from benchctl.local.repository import LocalRepository
from benchctl.local.snapshot import Snapshot
from benchctl.local.warnings import relative_pythonpath
from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.model.limits import SUITE_FILE
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.suite.document import SuiteError
from benchfleet_shared.suite.inputs import resolve_inputs
from benchfleet_shared.suite.load import choose_suite, load_suite_file
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.suite.planning import PlannedJob, RunParameters, plan_jobs
from benchfleet_shared.v1 import control_pb2 as pb

REPOSITORY = "local"
COMMAND_BUDGET = "1m"
WORKING_TREE = "working tree"
# Jobs use the Python of the user's shell, which an agent would otherwise hide.
_KEPT_VARIABLES = ("PATH", "VIRTUAL_ENV", "PYTHONPATH", "PYTHONHOME")


@dataclass(frozen=True)
class LocalRunRequest:
    """What to compare on this machine, and how."""

    repository: Path
    base: str | None = None
    head: str | None = None
    """None means the working tree."""
    command: str | None = None
    build: str | None = None
    format: str | None = None
    gpus: int = 0
    suite: str | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)
    options: MeasureOptions = field(default_factory=MeasureOptions)
    verbose: bool = False
    fresh: bool = False
    suite_file: bytes | None = None
    """Replaces the repository's suite file."""
    git_credentials: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Variables with which git can fetch submodules, and the files that a partial clone lacks."""


class LocalSetup(NamedTuple):
    """A private fleet that is ready, and what is to run on it."""

    client: Client
    repository: LocalRepository
    suite_file: bytes
    suite_names: Sequence[str]
    suite_name: str
    suite: Suite
    head: pb.Commit
    base: pb.Commit
    uses_gpus: bool


BaseChooser = Callable[[LocalRunRequest, LocalRepository, Suite, pb.Commit], pb.Commit]
"""Gives the base for a head."""


@contextlib.contextmanager
def set_up(
    request: LocalRunRequest, choose_base: BaseChooser, *, commits_between: bool = False
) -> Iterator[LocalSetup]:
    """With `commits_between`, the fleet can also check out each commit between base and head."""
    repository = LocalRepository.containing(request.repository)
    with scratch_folder() as folder, contextlib.ExitStack() as stack:
        snapshot = Snapshot(repository, folder / "snapshot.git", request.git_credentials)
        head = _resolve_head(request, repository, snapshot)
        suite_file = request.suite_file or _suite_file(request, repository, snapshot, head)
        file = load_suite_file(suite_file)
        name, suite = choose_suite(file, request.suite)
        inputs = resolve_inputs(suite, request.inputs)
        jobs = plan_jobs(
            suite, RunParameters(name, "", head.sha, None, True, inputs, request.options)
        )
        base = choose_base(request, repository, suite, head)
        for commit in {head.sha, base.sha}:
            snapshot.include(commit, jobs[0].plan.submodules)
        if commits_between:
            snapshot.include_between(base.sha, head.sha, jobs[0].plan.submodules)
        slot = None
        if suite.build or suite.cache:
            slot = stack.enter_context(claim_slot(repository.root, fresh=request.fresh))
        if slot:  # Caches are keyed by the repository's URL, so it must be the same in each run.
            snapshot.move_to(slot.folder / "snapshot.git")
        start = repository.root / (repository.subfolder if request.command else "")
        with PrivateFleet(folder, relative_pythonpath(os.environ, repository.root, start)) as fleet:
            client = fleet.start_coordinator()
            client.add_repository(REPOSITORY, str(snapshot.path))
            _pass_secrets(suite, client)
            keeping = ["--keep-builds"] if slot else []
            fleet.start_agents(["local"], [*_agent_options(jobs), *keeping], slot)
            uses_gpus = any(job.plan.gpus for job in jobs)
            yield LocalSetup(
                client,
                repository,
                suite_file,
                list(file.suites),
                name,
                suite,
                head,
                base,
                uses_gpus,
            )


def require_an_agent(run: pb.Run) -> None:
    if any(job.waiting.unmet for job in run.jobs):
        raise InputError("this machine lacks the GPUs that were asked for; see nvidia-smi")


def _agent_options(jobs: Sequence[PlannedJob]) -> list[str]:
    """Returns the flags that let the one local agent take every job of the suite."""
    return [
        *{f"--label={label}" for job in jobs for label in job.labels},
        *{"--executor=container" for job in jobs if job.plan.container},
        *(f"--keep-env={name}" for name in _KEPT_VARIABLES),
    ]


def _pass_secrets(suite: Suite, client: Client) -> None:
    for name in suite.secrets:
        if not os.environ.get(name):
            raise InputError(f"the suite needs the secret {name}; export it as a variable")
        client.set_secret(REPOSITORY, name, os.environ[name])


def _resolve_head(
    request: LocalRunRequest, repository: LocalRepository, snapshot: Snapshot
) -> pb.Commit:
    if request.head is not None:
        return pb.Commit(sha=repository.resolve(request.head), ref=request.head)
    sha = snapshot.commit_working_tree()
    return pb.Commit(sha=sha, ref="HEAD" if sha == repository.resolve("HEAD") else WORKING_TREE)


def _suite_file(
    request: LocalRunRequest, repository: LocalRepository, snapshot: Snapshot, head: pb.Commit
) -> bytes:
    if request.command:
        if request.suite:
            raise InputError("--suite cannot be used with a command after --; drop one of them")
        return _command_as_suite(request, request.command, repository.subfolder)
    if request.build or request.format or request.gpus:
        raise InputError(
            "--build, --format and --gpus need a command after --; for a suite, set `build`, "
            "`results` and `runs-on` in its file"
        )
    if (committed := snapshot.git.file(head.sha, SUITE_FILE)) is not None:
        return committed
    # So that a suite written today can compare commits from before it.
    with contextlib.suppress(FileNotFoundError):
        return (repository.root / SUITE_FILE).read_bytes()
    raise NotFoundError(
        f"there is no {SUITE_FILE} and no command; write the file with `benchctl init`, "
        "or put a command after --"
    )


def _command_as_suite(request: LocalRunRequest, command: str, subfolder: str) -> bytes:
    """Returns a suite file that runs `command` in `subfolder` of each side's checkout."""
    enter = f"cd -- {shlex.quote(subfolder)}\n" if subfolder else ""
    suite: dict[str, object] = {"run": enter + command, "measure": {"budget": COMMAND_BUDGET}}
    if request.gpus:
        suite["runs-on"] = {"gpus": request.gpus}
    if request.build:
        suite["build"] = enter + request.build
    if request.format or "BENCH_OUTPUT" in command:
        suite["results"] = {"format": request.format} if request.format else {}
    text = yaml.safe_dump({"suites": {"command": suite}}, allow_unicode=True).encode()
    try:
        load_suite_file(text)
    except SuiteError as error:
        raise InputError(error.problem.partition(": ")[2]) from error
    return text
