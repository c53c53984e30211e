"""Errors that are shown to a person as one line: the cause, then the remedy."""

from enum import IntEnum


class ExitCode(IntEnum):
    """The exit codes of all three programs."""

    FINE = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    COULD_NOT_MEASURE = 3


class BenchfleetError(Exception):
    """The base class of every error that is shown as a message rather than a traceback."""

    exit_code = ExitCode.COULD_NOT_MEASURE


class InputError(BenchfleetError):
    """An error in what the user gave; trying again will not help."""

    exit_code = ExitCode.BAD_INPUT


class NotFoundError(InputError):
    """A name or an id matches nothing."""


class ConflictError(InputError):
    """The request is well formed, but the present state forbids it."""


class AuthenticationError(InputError):
    """The token is missing, unknown or revoked."""


class ForbiddenError(InputError):
    """The token is valid, but does not allow this."""


class UnavailableError(BenchfleetError):
    """A service did not answer; trying again may help."""

    retry_after_seconds: float | None = None


class NoAnswerError(UnavailableError):
    """A request was sent and its answer never came, so it may or may not have been carried out."""
