"""The long-lived asyncio process: talks to the coordinator, and starts a worker for each job."""
