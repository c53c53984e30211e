"""How a call to a forge fails, and how an event is declined."""

from benchfleet_shared.errors import BenchfleetError, UnavailableError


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
