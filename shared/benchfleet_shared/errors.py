"""Errors that are shown to a person as one line: the cause, then the remedy."""

from enum import IntEnum


class ExitCode(IntEnum):
    FINE = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    COULD_NOT_MEASURE = 3


class BenchfleetError(Exception):
    exit_code = ExitCode.COULD_NOT_MEASURE


class InputError(BenchfleetError):
    """What the user gave us is wrong, and trying again will not help."""

    exit_code = ExitCode.BAD_INPUT


class NotFoundError(InputError):
    """A name or an id matches nothing."""


class ConflictError(InputError):
    """The request is well formed, but the present state forbids it."""


class AuthenticationError(InputError):
    """The token is missing, unknown or revoked."""


class ForbiddenError(InputError):
    """The token is good, but not for this."""


class UnavailableError(BenchfleetError):
    """Something we depend on did not answer; trying again may help."""

    retry_after_seconds: float | None = None
