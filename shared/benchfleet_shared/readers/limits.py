"""Limits on what is read. Results come from the code under test, which may not be trusted."""

MAX_BYTES = 256 << 20
MAX_DEPTH = 100
"""How deeply JSON and XML may nest."""
MAX_MEASUREMENTS = 2_000_000
MAX_EXPRESSION_LENGTH = 2_000
MAX_EXPRESSION_SECONDS = 5
"""How long a user's regular expression or JMESPath expressions may run on one file."""
