"""What a worker writes to its spool: the log, progress and results, with secrets masked."""
