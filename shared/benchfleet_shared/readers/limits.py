"""How much the readers take on. Results come from the code under test, which may be anyone's."""

MAX_BYTES = 256 << 20
MAX_DEPTH = 100
"""Of JSON and XML."""
MAX_MEASUREMENTS = 2_000_000
MAX_LINE_LENGTH = 10_000
"""A longer line of text output is taken for a log line, not a result."""
MAX_EXPRESSION_LENGTH = 2_000
MAX_EXPRESSION_SECONDS = 5
"""For a user's regular expression or JMESPath expressions, over a whole file."""
