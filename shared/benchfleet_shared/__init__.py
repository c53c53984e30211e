"""What the coordinator, the agent and benchctl all need."""

__version__ = "0.1.0"
