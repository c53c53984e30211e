"""Who may call the fake: a user by token, and one App with one installation."""

import secrets
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.github.records import Token
from tests.support.github.wire import RefusalError

APP_ID = 4242
APP_SLUG = "benchfleet-test"
INSTALLATION_ID = 77
USER = "bench-user"

_LEVELS = {None: 0, "read": 1, "write": 2}


def allows(permissions, name, level):
    return _LEVELS[permissions.get(name)] >= _LEVELS[level]


@cache
def _app_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def app_key_pem():
    form = serialization.PrivateFormat.TraditionalOpenSSL
    encoded = _app_key().private_bytes(
        serialization.Encoding.PEM, form, serialization.NoEncryption()
    )
    return encoded.decode()


class Accounts:
    def __init__(self, now):
        self._now = now
        self.tokens = {}
        readable = dict.fromkeys(["contents", "issues", "metadata"], "read")
        writable = dict.fromkeys(["pull_requests", "statuses"], "write")
        self.app_permissions = readable | writable | {"checks": "write"}
        self.posting = self._issue("ghp", USER, readable | writable)
        self.fetching = self._issue("ghp", USER, {"contents": "read", "metadata": "read"})

    def issue_to_installation(self, permissions, repository_ids):
        permissions = permissions or self.app_permissions
        if not all(allows(self.app_permissions, *each) for each in permissions.items()):
            raise RefusalError(
                422, "The permissions requested are not granted to this installation."
            )
        permissions = permissions | {"metadata": "read"}
        expires_at = int(self._now()) + 3600
        return self._issue("ghs", f"{APP_SLUG}[bot]", permissions, repository_ids, expires_at)

    def issue_to_workflow(self, pull_requests="write"):
        """The GITHUB_TOKEN of a job. For a fork, it may only read."""
        permissions = dict.fromkeys(["contents", "metadata"], "read")
        permissions["pull_requests"] = pull_requests
        return self._issue("ghs", "github-actions[bot]", permissions, None, self._now() + 3600)

    def token(self, secret):
        token = self.tokens.get(secret)
        if token is None or token.expires_at <= self._now():
            raise RefusalError(401, "Bad credentials")
        return token

    def check_jwt(self, encoded):
        # The times are checked below, by the fake's clock.
        options = {"verify_exp": False, "verify_iat": False, "require": ["exp", "iat", "iss"]}
        try:
            claims = jwt.decode(encoded, _app_key().public_key(), ["RS256"], options=options)
        except jwt.PyJWTError as error:
            raise RefusalError(401, "A JSON web token could not be decoded") from error
        now = self._now()
        if str(claims["iss"]) != str(APP_ID):
            raise RefusalError(401, "The JWT's issuer is no App")
        if not claims["iat"] <= now < claims["exp"] <= now + 600:
            raise RefusalError(401, "The JWT has expired, or reaches too far into the future")

    def _issue(self, prefix, *fields):
        token = Token(f"{prefix}_{secrets.token_hex(30)}", *fields)
        self.tokens[token.secret] = token
        return token
