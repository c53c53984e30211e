"""Code that at least two of the coordinator, the agent and benchctl use."""

__version__ = "0.1.0"
