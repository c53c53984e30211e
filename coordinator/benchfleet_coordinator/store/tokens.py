"""Tokens. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import bindparam
from sqlmodel import Session, col, or_, select

from benchfleet_coordinator.store.tables.core import Token
from benchfleet_coordinator.store.wakeups import notify_on_commit, token_topic
from benchfleet_shared.errors import AuthenticationError, ConflictError, InputError, NotFoundError
from benchfleet_shared.model.states import Role

# Every call runs these, and building a statement takes longer than running it.
_BY_HASH = select(Token).where(Token.secret_hash == bindparam("hash"))
_REVOKED_AT = select(col(Token.revoked_at)).where(Token.id == bindparam("id"))


def new_secret(role: Role) -> str:
    return f"bf_{role}_{secrets.token_hex(24)}"


def hash_secret(secret: str) -> str:
    """The form in which a token's or a login's secret is stored."""
    # The secret is 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def create(
    session: Session,
    secret: str,
    role: Role,
    name: str,
    now: datetime,
    repositories: Sequence[str] = (),
) -> Token:
    if repositories and role not in (Role.JOIN, Role.AGENT):
        raise InputError("only a join token can be limited to repositories; drop --repo")
    if len(name) > 100:
        raise InputError("a token's name may be up to 100 characters; shorten it")
    token = Token(
        name=name,
        role=role,
        secret_hash=hash_secret(secret),
        repositories=list(repositories),
        created_at=now,
    )
    session.add(token)
    session.flush()
    return token


def by_secret(session: Session, secret: str) -> Token | None:
    return session.exec(_BY_HASH, params={"hash": hash_secret(secret)}).first()


def authenticate(session: Session, secret: str) -> Token:
    """The token with this secret. Raises if it is unknown or revoked."""
    token = by_secret(session, secret)
    if token is None:
        raise AuthenticationError(
            "this coordinator does not know the token; use its admin.token, "
            "or one from `benchctl tokens create`"
        )
    if token.revoked_at:
        raise revoked()
    return token


def bearer(session: Session, authorization: str) -> Token:
    """The token that an Authorization header carries. Raises as `authenticate` does."""
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer" or not secret:
        raise AuthenticationError("the call has no token; set BENCHFLEET_TOKEN")
    return authenticate(session, secret)


def is_revoked(session: Session, token_id: str) -> bool:
    return session.exec(_REVOKED_AT, params={"id": token_id}).one() is not None


def revoked() -> AuthenticationError:
    """The error to raise for a revoked token."""
    return AuthenticationError("the token was revoked; make another with `benchctl tokens create`")


def listed(session: Session) -> Sequence[Token]:
    """Every token but agents' credentials, which come and go with their agents."""
    query = select(Token).where(Token.role != Role.AGENT).order_by(col(Token.created_at))
    return session.exec(query).all()


def find(session: Session, key: str) -> Token:
    """The token with this id, name or secret."""
    matches = or_(Token.id == key, Token.name == key, Token.secret_hash == hash_secret(key))
    found = session.exec(select(Token).where(matches, Token.role != Role.AGENT)).all()
    if not key or not found:
        raise NotFoundError("no token has that id or name; see `benchctl tokens list`")
    live = [token for token in found if not token.revoked_at] or found[:1]
    if len(live) > 1:
        raise ConflictError(f"{len(live)} tokens are named {key!r}; give the id of one")
    return live[0]


def revoke(session: Session, token: Token, now: datetime) -> Token:
    token.revoked_at = token.revoked_at or now
    notify_on_commit(session, token_topic(token.id))
    return token
