"""The synchronous process that runs one attempt, from checkout to clean-up."""
