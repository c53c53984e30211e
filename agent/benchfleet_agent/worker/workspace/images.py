"""Each side's container image: pulled, or built from its own Dockerfile."""

import contextlib
import hashlib
import os
import re
import shlex
from pathlib import Path

from benchfleet_agent.errors import InterruptedAttemptError, JobFailedError
from benchfleet_agent.executors.contract import Command
from benchfleet_agent.executors.engine import ContainerEngine, EngineError, SilentEngineError
from benchfleet_agent.executors.process import ProcessExecutor
from benchfleet_agent.executors.side_dirs import SideDirs
from benchfleet_agent.worker.command_runner import CommandRunner
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker.workspace import engine_progress
from benchfleet_agent.worker.workspace.registries import with_docker_hub
from benchfleet_agent.worker.workspace.sides import Checkout
from benchfleet_shared.model.plan import ContainerPlan, Plan
from benchfleet_shared.text.quantities import format_duration
from benchfleet_shared.v1 import jobs_pb2

_MAX_ENV_FILE_BYTES = 100_000
_ASSIGNMENT = re.compile(r"^\s*([A-Za-z_]\w*)=([^\r\n\0]*)", re.MULTILINE | re.ASCII)


class Images:
    """The container images of a job's sides."""

    def __init__(self, engine: ContainerEngine | None, plan: Plan, reporter: Reporter) -> None:
        self._engine = engine
        self._plan = plan
        self._reporter = reporter
        self._has_built = False
        self.ids: dict[SideDirs, str] = {}

    def provide(self, checkout: Checkout, head: Checkout) -> None:
        engine = self._engine
        container = self._plan.container
        assert engine
        assert container
        if head.dirs in self.ids and (container.image or checkout.plan.commit == head.plan.commit):
            # By its id, since a tag can move between the sides.
            self.ids[checkout.dirs] = self.ids[head.dirs]
            return
        self._reporter.start_step(
            jobs_pb2.STEP_CONTAINER, checkout.side, f"Preparing {checkout.side}'s image"
        )
        self.ids[checkout.dirs] = (
            self._pull(engine, container.image, checkout)
            if container.image
            else self._build(engine, container, checkout, head)
        )

    def variables(self, checkout: Checkout, head: Checkout) -> dict[str, str]:
        """The variables of `env-file`. A bare name is ignored, not taken from the agent."""
        container = self._plan.container
        if not (container and container.env_file):
            return {}
        with self._find(container.env_file, "env-file", checkout, head).open("rb") as file:
            return dict(
                _ASSIGNMENT.findall(file.read(_MAX_ENV_FILE_BYTES).decode("utf-8-sig", "replace"))
            )

    def prune(self) -> None:
        if self._engine and self._has_built:
            with contextlib.suppress(EngineError):
                self._engine.prune_images()

    def _pull(self, engine: ContainerEngine, image: str, checkout: Checkout) -> str:
        inspect = "image", "inspect", "--format={{.Id}}", image
        try:
            return engine.run(*inspect)
        except SilentEngineError as error:
            raise InterruptedAttemptError(f"{error}; {error.remedy('')}") from error
        except EngineError:
            pass  # It does not have the image.
        doing = f"pulling {image}"
        remedy = "check its name, and that the agent may read its registry"
        try:
            self._on_host(engine, ["pull", image], checkout, doing, remedy)
        except engine_progress.StalledError:
            message = f"{_stalled(doing)}; check that the agent can reach its registry"
            raise InterruptedAttemptError(message) from None
        return engine.run(*inspect)

    def _build(
        self, engine: ContainerEngine, container: ContainerPlan, checkout: Checkout, head: Checkout
    ) -> str:
        assert container.dockerfile
        dockerfile = self._find(container.dockerfile, "dockerfile", checkout, head)
        context = self._find(container.context, "context", checkout, checkout)
        plan = self._plan
        id_file = checkout.dirs.root / "image"
        # The tag keeps the layers for the next job, which takes it over.
        whose = repr((engine.label, plan.repository_url, plan.suite, sorted(plan.cell.items())))
        name = hashlib.sha256(whose.encode()).hexdigest()[:16]
        tag = f"localhost/benchfleet/{name}:{checkout.side}"
        argv = [
            *("build", f"--file={dockerfile}", f"--iidfile={id_file}"),
            *(
                "--force-rm",
                f"--label={engine.label}",
            ),
            *([f"--tag={tag}"] if plan.trusted else engine.without_proxies),
            *(["--no-cache", "--pull"] if container.afresh else []),
            *(f"--build-arg={name}={value}" for name, value in container.args.items()),
            str(context),
        ]
        self._has_built = True
        doing = f"building {container.dockerfile}"
        try:
            self._on_host(engine, argv, checkout, doing, "fix the Dockerfile")
        except engine_progress.StalledError:
            message = f"{_stalled(doing)}; see in the log which step waits, and for what"
            raise JobFailedError(message) from None
        return id_file.read_text().strip()

    def _find(self, path: str, key: str, checkout: Checkout, head: Checkout) -> Path:
        """Find a side's file or folder. If base lacks it and head is trusted, use head's."""
        for each in [checkout, head] if self._plan.trusted else [checkout]:
            found = each.directory / path
            if each.dirs.contains(found) and (
                found.is_dir() if key == "context" else found.is_file()
            ):
                return found
        raise JobFailedError(f"`{key}` names {path}, which {checkout.side} lacks; correct the path")

    def _on_host(
        self, engine: ContainerEngine, argv: list[str], checkout: Checkout, doing: str, remedy: str
    ) -> None:
        dirs = SideDirs(checkout.dirs.root, checkout.dirs.inputs, isolated=False)
        env = dict(os.environ)
        if engine.is_podman:
            env |= with_docker_hub(dirs.root / "registries.conf")
        command = Command(shlex.join([engine.program, *argv]), dirs, env, merge_output=True)
        progress = engine_progress.EngineProgress(works_in_daemon=not engine.is_podman)
        with contextlib.closing(ProcessExecutor()) as executor:
            [result] = CommandRunner(executor, self._reporter).run(
                [command], flush_every_seconds=1, find_first_error=True, monitors=[progress]
            )
        if result.usage.exit_code:
            message = f"{doing} {result.exit_description} on {checkout.side}; {remedy}"
            raise JobFailedError(message, result.output.excerpt())


def _stalled(doing: str) -> str:
    return f"{doing} made no progress for {format_duration(engine_progress.STALL_SECONDS)}"
