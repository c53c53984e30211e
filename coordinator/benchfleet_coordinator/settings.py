"""How a coordinator is set up."""

from dataclasses import dataclass
from pathlib import Path

from benchfleet_shared.addresses import Address
from benchfleet_shared.errors import InputError


@dataclass(frozen=True)
class Tls:
    certificate: Path
    key: Path


@dataclass(frozen=True)
class Settings:
    data_dir: Path
    database_url: str
    grpc_listen: Address
    http_listen: Address | None
    tls: Tls | None
    behind_proxy: bool
    lease_seconds: float
    max_attempts: int
    log_limit_bytes: int
    exit_with_stdin: bool

    def __post_init__(self) -> None:
        for address in (self.grpc_listen, self.http_listen):
            if address and not (address.is_loopback or self.tls or self.behind_proxy):
                raise InputError(
                    f"{address} is not loopback, so tokens would cross the network in the clear; "
                    "pass --tls-cert and --tls-key, or --behind-proxy if a proxy provides TLS"
                )

    @property
    def heartbeat_seconds(self) -> float:
        return self.lease_seconds / 6
