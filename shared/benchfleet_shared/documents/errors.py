"""An error as JSON, and the code and HTTP status of each class of error."""

from typing import NamedTuple

from benchfleet_shared import errors
from benchfleet_shared.documents.base import Document


class ErrorKind(NamedTuple):
    """How one class of error is sent."""

    error: type[errors.BenchfleetError]
    code: str
    status: int


# Most specific first.
KINDS = (
    ErrorKind(errors.NotFoundError, "not-found", 404),
    ErrorKind(errors.ConflictError, "conflict", 409),
    ErrorKind(errors.AuthenticationError, "unauthenticated", 401),
    ErrorKind(errors.ForbiddenError, "forbidden", 403),
    ErrorKind(errors.InputError, "invalid-input", 400),
    ErrorKind(errors.UnavailableError, "unavailable", 503),
    ErrorKind(errors.BenchfleetError, "failed", 500),
)


class Error(Document):
    """Why a request failed."""

    code: str
    """`invalid-input`, `unauthenticated`, `forbidden`, `not-found`, `conflict`, `failed` or
    `unavailable`."""
    message: str
    """The cause, then the remedy."""

    def as_exception(self) -> errors.BenchfleetError:
        return next((e for e in KINDS if e.code == self.code), KINDS[-1]).error(self.message)


class ErrorResponse(Document):
    """The body of every response with a status of 400 or more."""

    error: Error


def kind_of(error: errors.BenchfleetError) -> ErrorKind:
    return next(each for each in KINDS if isinstance(error, each.error))
