"""The coordinator: queues jobs, stores their results and computes verdicts."""
