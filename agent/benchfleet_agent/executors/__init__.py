"""Where a job's commands run, and how they are timed."""
