"""The coordinator's settings, checked against each other."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.limits import GIT_SILENCE_SECONDS
from benchfleet_shared.rpc.addresses import Address

_PLAIN_URL = r"https?://[\w.:/~%\[\]-]+"


@dataclass(frozen=True)
class Tls:
    """The files of a TLS certificate and its private key."""

    certificate: Path
    key: Path


@dataclass(frozen=True)
class GitHubSettings:
    """The settings for GitHub: its address, the credentials, and how events arrive."""

    api_url: str
    token: str | None = field(repr=False)
    fetch_token: str | None = field(repr=False)
    app_id: str | None
    app_key: Path | None
    webhook_secret: str | None = field(repr=False)
    poll_seconds: float | None

    def __post_init__(self) -> None:
        if bool(self.app_id) != bool(self.app_key):
            raise InputError("--github-app-id and --github-app-key go together; pass both")
        if bool(self.token) == bool(self.app_id):
            raise InputError(
                "GitHub needs either BENCHFLEET_GITHUB_TOKEN or an App's id and key, and not both; "
                "see `benchctl github setup`"
            )
        if not (self.webhook_secret or self.poll_seconds):
            raise InputError(
                "no GitHub event would arrive; set BENCHFLEET_GITHUB_WEBHOOK_SECRET, "
                "or pass --github-poll 1m"
            )


@dataclass(frozen=True)
class GiteaSettings:
    """The settings for a Gitea or Forgejo server."""

    url: str
    token: str = field(repr=False)
    fetch_token: str | None = field(repr=False)
    webhook_secret: str | None = field(repr=False)
    poll_seconds: float | None

    def __post_init__(self) -> None:
        if not re.fullmatch(_PLAIN_URL, self.url):
            raise InputError(
                "--gitea-url must be the server's address, such as https://git.example"
            )
        if not self.token:
            raise InputError("Gitea needs an access token; set BENCHFLEET_GITEA_TOKEN")
        if not re.fullmatch(r"[!-~]+", self.token + (self.fetch_token or "")):
            raise InputError("a token for Gitea has stray characters; copy it again")
        if not (self.webhook_secret or self.poll_seconds):
            raise InputError(
                "no Gitea event would arrive; set BENCHFLEET_GITEA_WEBHOOK_SECRET, "
                "or pass --gitea-poll 1m"
            )


@dataclass(frozen=True)
class CoordinatorSettings:
    """The settings of one coordinator, from its flags, variables and config file."""

    data_dir: Path
    database_url: str = field(repr=False)
    blob_url: str | None
    admin_token: Path
    grpc_listen: Address
    http_listen: Address | None
    tls: Tls | None
    behind_proxy: bool
    lease_seconds: float
    max_attempts: int
    log_limit_bytes: int
    exit_with_stdin: bool
    github: GitHubSettings | None
    public_url: str | None
    secrets_key: Path
    scan_seconds: float | None
    keep_logs_seconds: float | None
    keep_artifacts_seconds: float | None
    gitea: GiteaSettings | None = None
    git_silence_seconds: float = GIT_SILENCE_SECONDS
    max_unmet_seconds: float | None = None
    """How long a job may wait while no agent could take it. None for ever."""

    def __post_init__(self) -> None:
        for address in (self.grpc_listen, self.http_listen):
            if address and not (address.is_loopback or self.tls or self.behind_proxy):
                raise InputError(
                    f"{address} is not loopback, so tokens would cross the network in the clear; "
                    "pass --tls-cert and --tls-key, or --behind-proxy if a proxy provides TLS"
                )
        if self.has_forge and self.public_url and not re.fullmatch(_PLAIN_URL, self.public_url):
            raise InputError("--public-url must be a plain URL, such as https://bench.example")

    @property
    def has_forge(self) -> bool:
        return bool(self.github or self.gitea)

    @property
    def heartbeat_seconds(self) -> float:
        return self.lease_seconds / 6
