"""The JSON API under /api/v1. Each route calls the operations that gRPC calls."""
