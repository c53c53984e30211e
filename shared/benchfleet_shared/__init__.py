"""Code that at least two of the coordinator, the agent and benchctl use."""

__version__ = "0.2.0"
