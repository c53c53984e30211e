"""How clients reach the coordinator, and how its errors cross the wire."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import grpc

from benchfleet_shared import errors
from benchfleet_shared.model.limits import MAX_REQUEST_BYTES, MAX_RESPONSE_BYTES
from benchfleet_shared.rpc.addresses import Address

# So that an agent gives up on a frozen coordinator, and finds another, within its lease.
KEEPALIVE_MS = 10_000
COMMON_OPTIONS = [
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.http2.ping_timeout_ms", KEEPALIVE_MS),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
]

# Most specific first.
STATUS_CODES: dict[type[errors.BenchfleetError], grpc.StatusCode] = {
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.ConflictError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.AuthenticationError: grpc.StatusCode.UNAUTHENTICATED,
    errors.ForbiddenError: grpc.StatusCode.PERMISSION_DENIED,
    errors.InputError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
    errors.BenchfleetError: grpc.StatusCode.ABORTED,
}
ANSWERED = ("benchfleet-answered", "yes")
"""Trailing metadata that marks a status as the coordinator's own, rather than gRPC's."""
_NO_ANSWER = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


@dataclass(frozen=True)
class Endpoint:
    """A coordinator's address, with the TLS settings for reaching it."""

    address: Address
    tls: bool | None = None
    """None uses TLS for every address but loopback, and wherever `authority` is given."""
    authority: Path | None = None
    """The certificate that signed the coordinator's, if no public authority did."""

    @property
    def uses_tls(self) -> bool:
        if self.tls is not None:
            return self.tls
        return self.authority is not None or not self.address.is_loopback

    def credentials(self) -> grpc.ChannelCredentials:
        try:
            return grpc.ssl_channel_credentials(
                self.authority.read_bytes() if self.authority else None
            )
        except OSError as error:
            message = f"cannot read --tls-ca {self.authority}: {error.strerror}; check the path"
            raise errors.InputError(message) from error

    def options(self) -> list[tuple[str, int]]:
        return [
            *COMMON_OPTIONS,
            ("grpc.max_receive_message_length", MAX_RESPONSE_BYTES),
            ("grpc.max_send_message_length", MAX_REQUEST_BYTES),
            ("grpc.initial_reconnect_backoff_ms", 200),
            ("grpc.max_reconnect_backoff_ms", 3000),
            # Otherwise a new channel would share an older one's connection, or its failure.
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.enable_http_proxy", int(not self.address.is_loopback)),
        ]

    @contextlib.contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Turn gRPC's errors in the block into benchfleet's."""
        try:
            yield
        except grpc.RpcError as error:
            raise self._translate(error) from error

    def _translate(self, error: grpc.RpcError) -> errors.BenchfleetError:
        """The error that the coordinator raised, or why it did not answer."""
        code = error.code()
        details = error.details() or ""
        trailers: Iterable[object] = error.trailing_metadata() or ()
        if ANSWERED in list(trailers):
            return next(cls for cls, its_code in STATUS_CODES.items() if code == its_code)(details)
        if code == grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in details:
            limits = f"{MAX_REQUEST_BYTES >> 20} MiB, and an answer {MAX_RESPONSE_BYTES >> 20} MiB"
            return errors.InputError(f"a request may be up to {limits}; ask for less at a time")
        if "status: 413" in details:
            return errors.BenchfleetError(
                f"a proxy at {self.address} refused a request as too large (413); "
                "raise its limit, which in nginx is client_max_body_size"
            )
        if code == grpc.StatusCode.DEADLINE_EXCEEDED:
            return errors.NoAnswerError(
                f"the coordinator at {self.address} did not answer in time; "
                "check its load and its log, and try again"
            )
        if code not in _NO_ANSWER and "RST_STREAM" not in details:
            return errors.BenchfleetError(
                f"the call to {self.address} failed with {code.name}: {details}; "
                "see the coordinator's log"
            )
        if not re.search("failed to connect|resol(ve|ving|ution)", details, re.IGNORECASE):
            return errors.NoAnswerError(
                f"cannot reach the coordinator at {self.address} ({details}); "
                "check that it runs, and any proxy in front of it"
            )
        if "refused" in details:
            remedy = "start benchfleet-coordinator there, or set BENCHFLEET_COORDINATOR"
        elif "handshake" in details.lower():
            remedy = "the TLS handshake failed; give its authority with --tls-ca, or use --no-tls"
        else:
            remedy = "check that this is its gRPC address, and whether it needs --tls"
        return errors.UnavailableError(f"cannot reach the coordinator at {self.address}; {remedy}")


def bearer(token: str) -> tuple[tuple[str, str]]:
    """The call metadata that carries a token."""
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise errors.AuthenticationError("the token has stray characters; copy it again")
    return (("authorization", f"Bearer {token}"),)
