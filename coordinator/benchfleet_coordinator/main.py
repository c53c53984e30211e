"""The command line of benchfleet-coordinator."""

import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from benchfleet_coordinator.settings import CoordinatorSettings, GiteaSettings, GitHubSettings, Tls
from benchfleet_shared.errors import InputError
from benchfleet_shared.rpc.addresses import DEFAULT_GRPC, DEFAULT_HTTP, Address
from benchfleet_shared.runtime import cli
from benchfleet_shared.runtime.cli import setting
from benchfleet_shared.text.quantities import parse_duration, parse_size

app = cli.new_app(add_completion=False)
MIN_LOG_LIMIT = 64 << 10


@app.command()
def coordinator(
    data_dir: Annotated[
        Path | None,
        setting(
            "--data-dir",
            "The folder for all state. [default: ~/.local/share/benchfleet/coordinator]",
        ),
    ] = None,
    database_url: Annotated[
        str | None,
        setting(
            "--database-url",
            "A postgresql:// or sqlite:/// URL. [default: SQLite, in the data directory]",
            metavar="URL",
        ),
    ] = None,
    blob_url: Annotated[
        str | None,
        setting(
            "--blob-url",
            "Where to keep logs and artifacts: an s3:// URL or an absolute path. "
            "[default: in the data directory]",
            metavar="URL",
        ),
    ] = None,
    admin_token: Annotated[
        Path | None,
        setting(
            "--admin-token",
            "The file that holds the admin token; written if missing. "
            "[default: in the data directory]",
        ),
    ] = None,
    grpc_listen: Annotated[
        str,
        setting(
            "--grpc-listen",
            "The address to which agents and benchctl connect.",
            metavar="HOST:PORT",
        ),
    ] = DEFAULT_GRPC,
    http_listen: Annotated[
        str,
        setting(
            "--http-listen",
            "The address of the dashboard and webhooks, or `off`.",
            metavar="HOST:PORT",
        ),
    ] = DEFAULT_HTTP,
    tls_cert: Annotated[
        Path | None, setting("--tls-cert", "A PEM certificate for both listeners.")
    ] = None,
    tls_key: Annotated[Path | None, setting("--tls-key", "The private key of --tls-cert.")] = None,
    behind_proxy: Annotated[
        bool,
        setting(
            "--behind-proxy",
            "Allow listening beyond loopback without TLS, because a proxy provides it.",
        ),
    ] = False,
    lease: Annotated[
        str, setting("--lease", "How long an agent may be silent and keep its job.", metavar="TIME")
    ] = "30s",
    max_attempts: Annotated[
        int, setting("--max-attempts", "How many times to try a job whose agent is lost.", min=1)
    ] = 3,
    wait_for_agent: Annotated[
        str,
        setting(
            "--wait-for-agent",
            "How long a job may wait while no agent could take it, or `forever`.",
            metavar="TIME",
        ),
    ] = "24h",
    git_timeout: Annotated[str, cli.GIT_TIMEOUT] = cli.DEFAULT_GIT_TIMEOUT,
    log_limit: Annotated[
        str, setting("--log-limit", "The most log output to keep for each attempt.", metavar="SIZE")
    ] = "32MiB",
    keep_logs: Annotated[
        str, setting("--keep-logs", "How long to keep a run's log, such as 90d.", metavar="TIME")
    ] = "forever",
    keep_artifacts: Annotated[
        str,
        setting(
            "--keep-artifacts", "How long to keep a run's artifacts, such as 30d.", metavar="TIME"
        ),
    ] = "forever",
    look_every: Annotated[
        str,
        setting(
            "--look-every",
            "How often to check each repository for schedules and force pushes, or `off`.",
            metavar="TIME",
        ),
    ] = "5m",
    secrets_key: Annotated[
        Path | None,
        setting(
            "--secrets-key",
            "The file that holds the key which encrypts secrets; written if missing. "
            "[default: in the data directory]",
        ),
    ] = None,
    public_url: Annotated[
        str | None,
        setting(
            "--public-url",
            "The URL at which people reach the dashboard, used in comments and messages.",
            metavar="URL",
        ),
    ] = None,
    github_api_url: Annotated[
        str,
        setting(
            "--github-api-url",
            "GitHub's API. For GitHub Enterprise Server, https://HOST/api/v3.",
            metavar="URL",
        ),
    ] = "https://api.github.com",
    github_app_id: Annotated[
        str | None,
        setting(
            "--github-app-id", "The GitHub App's id, from `benchctl github setup`.", metavar="ID"
        ),
    ] = None,
    github_app_key: Annotated[
        Path | None,
        setting("--github-app-key", "The file that holds the GitHub App's private key."),
    ] = None,
    github_token: Annotated[
        str | None,
        setting(
            "--github-token", "An access token to use in place of a GitHub App.", metavar="TOKEN"
        ),
    ] = None,
    github_fetch_token: Annotated[
        str | None,
        setting(
            "--github-fetch-token",
            "A read-only token with which agents fetch, for use with --github-token.",
            metavar="TOKEN",
        ),
    ] = None,
    github_webhook_secret: Annotated[
        str | None,
        setting(
            "--github-webhook-secret",
            "The secret with which GitHub signs webhooks.",
            metavar="SECRET",
        ),
    ] = None,
    github_poll: Annotated[
        str | None,
        setting(
            "--github-poll",
            "Poll GitHub for events this often, where webhooks cannot reach.",
            metavar="TIME",
        ),
    ] = None,
    gitea_url: Annotated[
        str | None,
        setting("--gitea-url", "The address of a Gitea or Forgejo server.", metavar="URL"),
    ] = None,
    gitea_token: Annotated[
        str | None,
        setting("--gitea-token", "The access token with which to post to it.", metavar="TOKEN"),
    ] = None,
    gitea_fetch_token: Annotated[
        str | None,
        setting(
            "--gitea-fetch-token", "A read-only token with which agents fetch.", metavar="TOKEN"
        ),
    ] = None,
    gitea_webhook_secret: Annotated[
        str | None,
        setting(
            "--gitea-webhook-secret", "The secret with which it signs webhooks.", metavar="SECRET"
        ),
    ] = None,
    gitea_poll: Annotated[
        str | None,
        setting(
            "--gitea-poll",
            "Poll it for events this often. [default: 5m, to find those that webhooks missed]",
            metavar="TIME",
        ),
    ] = None,
    log_format: Annotated[cli.LogFormat, cli.LOG_FORMAT] = cli.LogFormat.TEXT,
    restore: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="Fill an empty database from a backup, and exit."
        ),
    ] = None,
    exit_with_stdin: Annotated[bool, typer.Option("--exit-with-stdin", hidden=True)] = False,
    version: Annotated[bool, cli.VERSION] = False,
) -> None:
    """Queue benchmark jobs for a fleet of agents, and keep their results.

    The first start writes an admin token to admin.token in the data directory.
    """
    import asyncio

    from benchfleet_shared.runtime import daemon

    if bool(tls_cert) != bool(tls_key):
        raise InputError("--tls-cert and --tls-key go together; pass both")
    if parse_size(log_limit) < MIN_LOG_LIMIT:
        raise InputError(f"--log-limit is {log_limit}; give at least 64KiB")
    github = None
    if github_token or github_app_id or github_app_key or github_webhook_secret or github_poll:
        github = GitHubSettings(
            api_url=github_api_url,
            token=github_token and github_token.strip(),
            fetch_token=github_fetch_token and github_fetch_token.strip(),
            app_id=github_app_id,
            app_key=github_app_key,
            webhook_secret=github_webhook_secret,
            poll_seconds=parse_duration(github_poll) if github_poll else None,
        )
    gitea = None
    if gitea_url or gitea_token or gitea_fetch_token or gitea_webhook_secret or gitea_poll:
        gitea = GiteaSettings(
            url=gitea_url or "",
            token=(gitea_token or "").strip(),
            fetch_token=gitea_fetch_token and gitea_fetch_token.strip(),
            webhook_secret=gitea_webhook_secret,
            poll_seconds=parse_duration(gitea_poll) if gitea_poll else None,
        )
    data_dir = daemon.prepare_data_dir(data_dir or cli.default_data_dir("coordinator"))
    settings = CoordinatorSettings(
        data_dir=data_dir,
        database_url=database_url or f"sqlite:///{data_dir / 'benchfleet.db'}",
        blob_url=blob_url,
        admin_token=admin_token or data_dir / "admin.token",
        grpc_listen=Address.parse(grpc_listen, "--grpc-listen"),
        http_listen=None if http_listen == "off" else Address.parse(http_listen, "--http-listen"),
        tls=Tls(tls_cert, tls_key) if tls_cert and tls_key else None,
        behind_proxy=behind_proxy,
        lease_seconds=parse_duration(lease),
        max_attempts=max_attempts,
        log_limit_bytes=parse_size(log_limit),
        exit_with_stdin=exit_with_stdin,
        github=github,
        gitea=gitea,
        public_url=public_url,
        secrets_key=secrets_key or data_dir / "secrets.key",
        scan_seconds=_seconds_unless("off", look_every),
        keep_logs_seconds=_seconds_unless("forever", keep_logs),
        keep_artifacts_seconds=_seconds_unless("forever", keep_artifacts),
        git_silence_seconds=parse_duration(git_timeout),
        max_unmet_seconds=_seconds_unless("forever", wait_for_agent),
    )
    gc.disable()  # Imports make no garbage, and looking for some adds a fifth to their time.
    from benchfleet_coordinator.server import restore_backup, serve

    gc.freeze()
    gc.enable()
    daemon.configure_logging(log_format)
    daemon.allow_many_files()
    # A call changes threads several times, and by default each change can wait 5 ms for the GIL.
    sys.setswitchinterval(0.0005)
    asyncio.run(restore_backup(settings, restore) if restore else serve(settings))


def _seconds_unless(word: str, text: str) -> float | None:
    """Parse a duration; None if the text is `word`."""
    return None if text == word else parse_duration(text)


def main() -> None:
    cli.run(app, "coordinator")


if __name__ == "__main__":
    main()
