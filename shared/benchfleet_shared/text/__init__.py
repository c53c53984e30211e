"""Text in and out: decoding, sanitizing, quantities and suggestions for typos."""
