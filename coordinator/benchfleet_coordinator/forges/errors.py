"""How a call to a forge fails, and how an event is declined."""

from benchfleet_shared.errors import BenchfleetError, UnavailableError
from benchfleet_shared.text.sanitize import one_line


class ForgeUnavailableError(UnavailableError):
    """The forge gave no usable answer; a later try may work.

    A write may have been accepted all the same, so look for its result before repeating it.
    """

    def __init__(self, message: str, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class ForgeRefusedError(BenchfleetError):
    """The forge refused a call, and will refuse it again until somebody changes something."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class ForgeNotFoundError(ForgeRefusedError):
    """What was asked for is gone, or hidden from our credentials."""

    def __init__(self, message: str, status: int = 404) -> None:
        super().__init__(message, status)


class WrongRepositoryError(UnavailableError):
    """A URL may now lead to somebody else's code. Work waits until an admin has moved it."""


class IgnoredError(Exception):
    """An event calls for no action; the message says why."""


def why_no_answer(error: Exception) -> str:
    """An HTTP library's error in one line, with the remedy if a certificate is at fault."""
    cause = one_line(str(error)) or type(error).__name__
    if "CERTIFICATE_VERIFY_FAILED" not in cause:
        return cause
    return (
        f"{cause}; add its authority to the system's certificates (the package ca-certificates "
        "has the public ones), or name it in SSL_CERT_FILE"
    )
