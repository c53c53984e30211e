"""Verifies the signature of GitHub's webhooks."""

import hmac


def verify(secret: str, body: bytes, header: str | None) -> bool:
    """Whether the X-Hub-Signature-256 header signs this raw body. An empty secret never does."""
    if not secret or not header or not header.isascii():
        return False
    digest = hmac.digest(secret.encode(), body, "sha256")
    return hmac.compare_digest(f"sha256={digest.hex()}", header)
