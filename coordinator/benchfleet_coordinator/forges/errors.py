"""The two ways in which a call to GitHub fails: try again later, or do not."""

from benchfleet_shared.errors import BenchfleetError, UnavailableError


class ForgeUnavailableError(UnavailableError):
    """No usable answer. A write may have been accepted all the same: look before repeating it."""

    def __init__(self, message: str, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class ForgeRefusedError(BenchfleetError):
    """GitHub said no, and will say it again until somebody changes something."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class ForgeNotFoundError(ForgeRefusedError):
    """It is gone, or hidden from our credentials: GitHub does not say which."""

    def __init__(self, message: str, status: int = 404) -> None:
        super().__init__(message, status)
