"""The browsers that are signed in to the dashboard. Only their secrets' hashes are stored."""

import secrets
from datetime import datetime, timedelta

from sqlmodel import Session, col, delete, select

from benchfleet_coordinator.store import tokens
from benchfleet_coordinator.store.tables.core import Login, Token
from benchfleet_coordinator.store.wakeups import notify_on_commit
from benchfleet_shared.errors import ForbiddenError
from benchfleet_shared.model.states import READERS

LIFETIME = timedelta(days=14)


def topic(secret: str) -> str:
    """The wake-up topic that is published when this login ends."""
    return f"login:{tokens.hash_secret(secret)}"


def begin(session: Session, token_secret: str, now: datetime) -> str:
    """Sign in with a token, and return the new login's secret."""
    token = tokens.authenticate(session, token_secret)
    if token.role not in READERS:
        raise ForbiddenError(
            f"a token with the role {token.role} cannot sign in; "
            "use one from `benchctl tokens create --role read`"
        )
    session.exec(delete(Login).where(col(Login.expires_at) <= now))
    secret = secrets.token_urlsafe(32)
    session.add(
        Login(secret_hash=tokens.hash_secret(secret), token_id=token.id, expires_at=now + LIFETIME)
    )
    return secret


def token_of(session: Session, secret: str, now: datetime) -> Token | None:
    """The token behind a login; None if the login is over or the token is revoked."""
    query = select(Token).join(Login).where(Login.secret_hash == tokens.hash_secret(secret))
    live = Login.expires_at > now, col(Token.revoked_at).is_(None)
    return session.exec(query.where(*live)).first()


def end(session: Session, secret: str) -> None:
    session.exec(delete(Login).where(col(Login.secret_hash) == tokens.hash_secret(secret)))
    notify_on_commit(session, topic(secret))
