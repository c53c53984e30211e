"""From a request to a queued job, and from the queue to an agent."""
