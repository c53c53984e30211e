"""How many rows a list returns."""

_DEFAULT_ROWS = 20
_MAX_ROWS = 1000


def page_size(limit: int) -> int:
    """Return the caller's limit, capped; 0 asks for the default."""
    return min(limit or _DEFAULT_ROWS, _MAX_ROWS)
