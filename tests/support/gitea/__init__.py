"""A real Gitea on loopback, and what tests put around it."""
