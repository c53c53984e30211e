"""benchfleet-agent."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.plan import ExecutorKind
from benchfleet_shared.rpc.addresses import DEFAULT_GRPC, Address
from benchfleet_shared.runtime import cli
from benchfleet_shared.runtime.cli import setting
from benchfleet_shared.text.quantities import parse_duration, parse_size

app = cli.new_app(add_completion=False)


@app.command()
def agent(
    coordinator: Annotated[str, cli.COORDINATOR] = DEFAULT_GRPC,
    data_dir: Annotated[
        Path | None,
        setting(
            "--data-dir",
            "The folder for all of the agent's state. [default: ~/.local/share/benchfleet/agent]",
        ),
    ] = None,
    join_token: Annotated[
        str | None,
        setting(
            "--join-token",
            "The token for joining a fleet. Needed at the first start only.",
            metavar="TOKEN",
        ),
    ] = None,
    name: Annotated[
        str | None,
        setting("--name", "The agent's name, fixed at its first start. [default: the host's name]"),
    ] = None,
    label: Annotated[
        list[str] | None,
        setting("--label", "A label that a suite's runs-on can ask for. Repeatable."),
    ] = None,
    keep_env: Annotated[
        list[str] | None,
        setting(
            "--keep-env", "Pass this environment variable on to jobs. Repeatable.", metavar="NAME"
        ),
    ] = None,
    share_machine: Annotated[
        bool, setting("--share-machine", "Take work while another agent on this machine is busy.")
    ] = False,
    allow_untrusted: Annotated[
        bool, setting("--allow-untrusted", "Run untrusted commits even without a sandbox.")
    ] = False,
    executor: Annotated[
        list[ExecutorKind] | None,
        setting(
            "--executor",
            "Run jobs only with this executor. Repeatable. [default: all that work here]",
        ),
    ] = None,
    container_engine: Annotated[
        str | None,
        setting(
            "--container-engine",
            "The container program. [default: podman, or else docker]",
            metavar="PATH",
        ),
    ] = None,
    mount: Annotated[
        list[Path] | None,
        setting("--mount", "Let sandboxes and containers read this path. Repeatable.", exists=True),
    ] = None,
    submodule_host: Annotated[
        list[str] | None,
        setting(
            "--submodule-host",
            "Let untrusted commits fetch submodules from this host. Repeatable.",
            metavar="HOST",
        ),
    ] = None,
    disk_limit: Annotated[
        str,
        setting(
            "--disk-limit", "The most disk space to use for caches and git mirrors.", metavar="SIZE"
        ),
    ] = "50GiB",
    min_free_disk: Annotated[
        str,
        setting(
            "--min-free-disk",
            "Take no job while less disk space than this is free.",
            metavar="SIZE",
        ),
    ] = "1GiB",
    git_timeout: Annotated[str, cli.GIT_TIMEOUT] = cli.DEFAULT_GIT_TIMEOUT,
    whole_mirrors: Annotated[
        bool,
        setting(
            "--whole-mirrors",
            "Fetch the files of every commit, not only of those that a job measures.",
        ),
    ] = False,
    once: Annotated[
        bool, setting("--once", "Take one job, then leave the fleet and exit.")
    ] = False,
    wait_for_job: Annotated[
        str | None,
        setting(
            "--wait-for-job", "With --once, exit if no job comes within this time.", metavar="TIME"
        ),
    ] = None,
    log_format: Annotated[cli.LogFormat, cli.LOG_FORMAT] = cli.LogFormat.TEXT,
    tls: Annotated[bool | None, cli.TLS] = None,
    tls_ca: Annotated[Path | None, cli.TLS_CA] = None,
    doctor: Annotated[
        bool,
        typer.Option(
            "--doctor",
            help="Check this machine for noise, try its sandbox, containers and GPUs, and exit.",
        ),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="With --doctor, print JSON.")] = False,
    exit_with_stdin: Annotated[bool, typer.Option("--exit-with-stdin", hidden=True)] = False,
    keep_builds: Annotated[bool, typer.Option("--keep-builds", hidden=True)] = False,
    trials: Annotated[bool, typer.Option("--trials", hidden=True)] = False,
    version: Annotated[bool, cli.VERSION] = False,
) -> None:
    """Build and measure the jobs that a coordinator hands out, one at a time.

    The first Ctrl-C or SIGTERM lets the job finish; the second gives it back to the queue.
    """
    if as_json and not doctor:
        raise InputError("--json needs --doctor; for a log in JSON, pass --log-format json")
    mounts = [each.absolute() for each in mount or []]
    if doctor or trials:
        from benchfleet_agent.trials.doctor import print_diagnosis
        from benchfleet_agent.trials.machine import print_for_benchctl, try_machine

        results = try_machine(executor or [], container_engine, mounts)
        if doctor:
            print_diagnosis(results, as_json=as_json)
        else:
            print_for_benchctl(results)
        return

    import asyncio
    import socket

    # structlog loads these if it can, for tracebacks in colour. They would add 7 MB to an agent.
    sys.modules.update(dict.fromkeys(["rich", "greenlet"]))  # type: ignore[arg-type]

    from benchfleet_agent.daemon.service import AgentSettings, serve
    from benchfleet_agent.data_dir import DataDir
    from benchfleet_agent.environment import by_executor, job_environment
    from benchfleet_agent.job_settings import JobSettings
    from benchfleet_shared.rpc.channels import Endpoint
    from benchfleet_shared.runtime import daemon

    if wait_for_job and not once:
        raise InputError("--wait-for-job needs --once; pass both")
    own_venv = Path(sys.prefix) if sys.prefix != sys.base_prefix else None
    data = DataDir(daemon.prepare_data_dir(data_dir or cli.default_data_dir("agent")))
    kept = keep_env or []
    job_settings = JobSettings(
        env=by_executor(job_environment(os.environ, own_venv, kept), kept),
        mounts=mounts,
        hidden=[data.root, cli.config_path().absolute()],
        submodule_hosts=[each.lower() for each in submodule_host or []],
        min_free_bytes=parse_size(min_free_disk),
        keep_builds=keep_builds,
        git_silence_seconds=parse_duration(git_timeout),
        whole_mirrors=whole_mirrors,
    )
    settings = AgentSettings(
        endpoint=Endpoint(Address.parse(coordinator, "--coordinator"), tls, tls_ca),
        data_dir=data,
        name=name or socket.gethostname(),
        labels=label or [],
        join_token=join_token,
        job_settings=job_settings,
        executors=list(dict.fromkeys(executor or [])),
        container_engine=container_engine,
        disk_limit_bytes=parse_size(disk_limit),
        share_machine=share_machine,
        allow_untrusted=allow_untrusted,
        once=once,
        wait_seconds=parse_duration(wait_for_job) if wait_for_job else None,
        exit_with_stdin=exit_with_stdin,
    )
    os.environ.pop("BENCHFLEET_JOIN_TOKEN", None)
    daemon.configure_logging(log_format)
    asyncio.run(serve(settings))


def main() -> None:
    cli.run(app, "agent")


if __name__ == "__main__":
    main()
