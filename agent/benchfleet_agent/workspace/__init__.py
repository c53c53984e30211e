"""The files of an attempt: checkouts, benchmark files and artifacts."""
