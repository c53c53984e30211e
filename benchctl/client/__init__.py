"""The coordinator's gRPC client. It never prints, and knows nothing of the command line.

gRPC itself may log to stderr when a connection ends. Set GRPC_VERBOSITY to stop that.
"""
