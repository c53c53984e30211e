"""Starts the fork server."""

from benchfleet_agent.worker.server import serve

if __name__ == "__main__":
    serve()
