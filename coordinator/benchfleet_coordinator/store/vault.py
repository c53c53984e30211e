"""Repositories' secrets. The database holds them encrypted, and never holds the key."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from pathlib import Path

import structlog
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlmodel import Session, col, select

from benchfleet_coordinator.store import repositories
from benchfleet_coordinator.store.tables.core import Secret
from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.model.limits import MAX_SECRET_BYTES, MIN_SECRET_LENGTH
from benchfleet_shared.runtime.daemon import write_secret
from benchfleet_shared.text.suggest import did_you_mean

log = structlog.get_logger()
UNREADABLE_REMEDY = "restart with the old key as --secrets-key, or set the secrets again"
_KEY_BYTES = 32
_NONCE_BYTES = 12


class Vault:
    """The cipher that encrypts and decrypts repositories' secrets, with a key from a file."""

    def __init__(self, key_file: Path) -> None:
        """Read the key, writing a new one first if the file is missing."""
        if not key_file.exists():
            write_secret(key_file, os.urandom(_KEY_BYTES).hex())
        key = key_file.read_bytes().strip()
        if not re.fullmatch(rb"[0-9a-fA-F]{64}", key):
            raise InputError(
                f"{key_file} must hold 64 hexadecimal digits; see `openssl rand -hex 32`"
            )
        self._cipher = AESGCM(bytes.fromhex(key.decode()))

    def put(
        self, session: Session, repository: str, name: str, value: str, now: datetime
    ) -> Secret:
        """Encrypt and store a secret, replacing any of the same name."""
        _check(name, value)
        repository_id = repositories.find(session, repository).id
        nonce = os.urandom(_NONCE_BYTES)
        sealed = nonce + self._cipher.encrypt(
            nonce, value.encode(), _associated_data(repository_id, name)
        )
        return session.merge(
            Secret(repository_id=repository_id, name=name, sealed=sealed, updated_at=now)
        )

    def open(self, rows: Iterable[Secret]) -> dict[str, str]:
        """Decrypt secrets, by name. One that this key cannot decrypt is logged and left out."""
        values = {}
        for row in rows:
            if (value := self._decrypt(row)) is None:
                log.error("secret_unreadable", name=row.name, hint=UNREADABLE_REMEDY)
            else:
                values[row.name] = value
        return values

    def can_read(self, row: Secret) -> bool:
        return self._decrypt(row) is not None

    def count_unreadable(self, session: Session) -> int:
        """How many stored secrets were encrypted with another key."""
        return sum(not self.can_read(row) for row in session.exec(select(Secret)))

    def _decrypt(self, row: Secret) -> str | None:
        nonce, sealed = row.sealed[:_NONCE_BYTES], row.sealed[_NONCE_BYTES:]
        try:
            data = self._cipher.decrypt(
                nonce, sealed, _associated_data(row.repository_id, row.name)
            )
        except InvalidTag:
            return None
        return data.decode()


def named(session: Session, repository_id: str, names: Collection[str]) -> list[Secret]:
    """Those of the repository's secrets that have these names."""
    return (
        [row for row in _of_repository(session, repository_id) if row.name in names]
        if names
        else []
    )


def listed(session: Session, repository: str) -> Sequence[Secret]:
    return _of_repository(session, repositories.find(session, repository).id)


def remove(session: Session, repository: str, name: str) -> None:
    rows = {row.name: row for row in listed(session, repository)}
    if name not in rows:
        remedy = did_you_mean(name, rows, "see `benchctl secrets list`")
        raise NotFoundError(f"{repository} has no secret {name!r}; {remedy}")
    session.delete(rows[name])


def _of_repository(session: Session, repository_id: str) -> Sequence[Secret]:
    query = select(Secret).where(Secret.repository_id == repository_id)
    return session.exec(query.order_by(col(Secret.name))).all()


def _associated_data(repository_id: str, name: str) -> bytes:
    """Data that ties a ciphertext to its row, so that a copy in another row does not decrypt."""
    return f"{repository_id}/{name}".encode()


def _check(name: str, value: str) -> None:
    if not re.fullmatch(r"[A-Za-z_]\w{0,99}", name, re.ASCII):
        # The name is not quoted, as the user may have typed NAME=VALUE.
        raise InputError("a secret needs a valid variable name; use letters, digits and '_'")
    if len(value.strip()) < MIN_SECRET_LENGTH:
        raise InputError(
            f"a value of under {MIN_SECRET_LENGTH} characters cannot be masked; put it under `env`"
        )
    if len(value.encode()) > MAX_SECRET_BYTES or "\0" in value:
        limit = MAX_SECRET_BYTES >> 10
        raise InputError(f"a secret is text of up to {limit} KiB; encode other data as base64")
