"""Who we are to GitHub: a plain token, or an App and the short-lived tokens that it is issued."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from benchfleet_coordinator.forges.common.payloads import Payload, Time
from benchfleet_coordinator.forges.errors import ForgeNotFoundError, ForgeRefusedError
from benchfleet_coordinator.forges.github.rate_limits import ApiClock
from benchfleet_coordinator.forges.github.transport import GitHubTransport, RequestIdentity
from benchfleet_shared.errors import InputError

# The most that each kind of installation token may hold. It gets less where the App holds less.
API_PERMISSIONS = {
    "checks": "write",
    "contents": "read",
    "issues": "write",
    "pull_requests": "write",
    "statuses": "write",
}
# For publishing. Also for commit comments: GitHub documents read as enough for those, but
# workflows' tokens are reported to need write.
WRITING_PERMISSIONS = {"contents": "write"}
GIT_PERMISSIONS = {"contents": "read"}

_TOKEN = r"[!-~]+"


@dataclass(frozen=True)
class GitHubTokenCredentials:
    """A personal access token."""

    token: str = field(repr=False)
    fetch_token: str | None = field(default=None, repr=False)
    """Read-only, for git. Agents are given this one, and never the one that posts."""

    def __post_init__(self) -> None:
        # Caught here, because an HTTP library would quote the header that it cannot send.
        if not all(re.fullmatch(_TOKEN, each) for each in (self.token, self.fetch_token or "-")):
            raise InputError("a GitHub token is empty, or has a space or an odd character in it")
        if self.fetch_token == self.token:
            raise InputError(
                "the GitHub fetch token is handed to agents, so it cannot be the one that posts; "
                "make a second, read-only token"
            )


@dataclass(frozen=True)
class GitHubAppCredentials:
    """A GitHub App's ID and private key."""

    app_id: str
    """The App's ID or its client ID."""
    private_key: str = field(repr=False)
    """In PEM."""

    def __post_init__(self) -> None:
        # Imported here: a coordinator without an App need not load them.
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        if not re.fullmatch(r"[\w.-]+", self.app_id):
            raise InputError("the GitHub App's ID is malformed; copy it from the App's settings")
        try:
            key = load_pem_private_key(self.private_key.encode(), password=None)
        except (TypeError, ValueError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, RSAPrivateKey):
            raise InputError(
                "the GitHub App's key is not an unencrypted RSA private key; "
                "give the .pem file that the App's settings page generates"
            )

    def jwt(self, now: float) -> str:
        import jwt

        # A minute to spare at each end, for a clock that differs from GitHub's.
        claims = {"iss": self.app_id, "iat": int(now) - 60, "exp": int(now) + 9 * 60}
        return jwt.encode(claims, self.private_key, algorithm="RS256")


GitHubCredentials = GitHubTokenCredentials | GitHubAppCredentials


@dataclass(frozen=True)
class RepositoryIdentities:
    """The identities for one repository: for the API, for writing contents, and for fetching."""

    api: RequestIdentity
    writing: RequestIdentity
    git: RequestIdentity | None
    app_id: str | None = None


class UserIdentity:
    """The user whose personal access token we hold."""

    remedy = "the token is wrong, expired or revoked, so replace it"
    account = "user"

    def __init__(self, credentials: GitHubTokenCredentials) -> None:
        self._credentials = credentials

    def identities_for(self, full_name: str) -> RepositoryIdentities:
        fetch_token = self._credentials.fetch_token
        git = UserIdentity(GitHubTokenCredentials(fetch_token)) if fetch_token else None
        return RepositoryIdentities(api=self, writing=self, git=git)

    async def token(self) -> str:
        return self._credentials.token

    def discard(self, token: str) -> bool:
        return False


class AppIdentity:
    """The App itself, which may ask for installation tokens and see its deliveries."""

    remedy = "check the App's ID, its private key and this machine's clock"
    account = "app"

    def __init__(
        self, credentials: GitHubAppCredentials, transport: GitHubTransport, clock: ApiClock
    ) -> None:
        self._credentials = credentials
        self._transport = transport
        self._clock = clock
        self._jwt: str | None = None
        self._signed_at = 0.0

    def identities_for(self, full_name: str) -> RepositoryIdentities:
        installed = partial(InstallationIdentity, self._transport, self._clock, self, full_name)
        app_id = self._credentials.app_id
        return RepositoryIdentities(
            api=installed(API_PERMISSIONS),
            writing=installed(WRITING_PERMISSIONS),
            git=installed(GIT_PERMISSIONS, min_life_seconds=30 * 60),
            app_id=app_id if app_id.isdecimal() else None,  # A client ID is no use as a filter.
        )

    async def token(self) -> str:
        now = self._clock.now()
        if self._jwt is None or not 0 <= now - self._signed_at < 5 * 60:
            # Loading an RSA key takes tens of milliseconds, in which webhooks would wait.
            self._jwt = await asyncio.to_thread(self._credentials.jwt, now)
            self._signed_at = now
        return self._jwt

    def discard(self, token: str) -> bool:
        return False


@dataclass(frozen=True)
class _TokenRequester:
    """The App as it asks for one installation's tokens. A limit on that pauses nothing else."""

    app: AppIdentity
    account: str

    remedy = AppIdentity.remedy

    async def token(self) -> str:
        return await self.app.token()

    def discard(self, token: str) -> bool:
        return False


class _Installation(Payload):
    id: int
    permissions: dict[str, str] | None = None


class _InstallationToken(Payload):
    token: str
    expires_at: Time


@dataclass
class InstallationIdentity:
    """The App in one repository, with no more than these permissions."""

    transport: GitHubTransport
    clock: ApiClock
    app: AppIdentity
    full_name: str
    permissions: Mapping[str, str]
    min_life_seconds: float = 5 * 60
    account: str = field(default="", init=False)
    _issued: _InstallationToken | None = field(default=None, init=False, repr=False)
    _renewing: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)

    remedy = "check that the App is still installed, and not suspended"

    async def token(self) -> str:
        async with self._renewing:
            needed_until = self.clock.now() + self.min_life_seconds
            if self._issued is None or self._issued.expires_at.timestamp() < needed_until:
                self._issued = await self._renew()
            return self._issued.token

    def discard(self, token: str) -> bool:
        if self._issued and self._issued.token == token:
            self._issued = None
        return True

    async def _renew(self) -> _InstallationToken:
        try:
            # Looked up each time, since installing the App again gives it a new id.
            found = await self.transport.get(self.app, f"/repos/{self.full_name}/installation")
            installation = found.read(_Installation)
            scope = self._scope(found.url.path) | {
                "permissions": self._permissions_to_ask(installation)
            }
            path = f"/app/installations/{installation.id}/access_tokens"
            self.account = f"installation {installation.id}"
            requester = _TokenRequester(self.app, f"tokens of {self.account}")
            granted = await self.transport.write(requester, "POST", path, scope, paced=False)
        except ForgeNotFoundError as error:
            # A caller would take "not found" to be about the comment or branch that it asked for.
            raise ForgeRefusedError(
                f"the GitHub App is not installed on {self.full_name}; install it there", 404
            ) from error
        return granted.read(_InstallationToken)

    def _scope(self, path: str) -> dict[str, object]:
        """Name the repository for a token. A former name is refused, so a redirect's id is used."""
        if moved := re.search(r"(?<!/repos)/repositories/(\d+)/installation$", path):
            return {"repository_ids": [int(moved[1])]}
        return {"repositories": [self.full_name.partition("/")[2]]}

    def _permissions_to_ask(self, installation: _Installation) -> dict[str, str]:
        """The permissions that we need and the App has. Asking for more would fail every call."""
        held = installation.permissions or self.permissions
        levels = {
            name: "read" if held[name] == "read" else level
            for name, level in self.permissions.items()
            if name in held
        }
        # Never empty, which would ask for everything.
        return levels | {"metadata": "read"}
