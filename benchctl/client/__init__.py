"""The coordinator's gRPC client. It never prints, and knows nothing of the command line."""
