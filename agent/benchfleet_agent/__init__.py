"""The agent: builds and measures the jobs that a coordinator hands it."""
