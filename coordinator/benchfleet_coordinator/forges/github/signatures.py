"""Verifies the signature of GitHub's webhooks, and finds the JSON in their bodies."""

import hmac
from urllib.parse import unquote_to_bytes

from benchfleet_shared.errors import InputError


def verify(secret: str, body: bytes, header: str | None) -> bool:
    """Whether the X-Hub-Signature-256 header signs this raw body. An empty secret never does."""
    if not secret or not header or not header.isascii():
        return False
    digest = hmac.digest(secret.encode(), body, "sha256")
    return hmac.compare_digest(f"sha256={digest.hex()}", header)


def json_of(body: bytes, content_type: str | None) -> bytes:
    """The JSON in a verified body, which a hook may be set to send as a form."""
    media_type = (content_type or "").partition(";")[0].strip().lower()
    # curl and urllib label whatever they send as a form.
    if media_type != "application/x-www-form-urlencoded" or body.lstrip().startswith(b"{"):
        return body
    for field in body.split(b"&"):
        name, _, value = field.partition(b"=")
        if name == b"payload":
            return unquote_to_bytes(value.replace(b"+", b" "))
    raise InputError("the form has no `payload` field; set the hook's content type to JSON")
