"""gRPC channels and addresses, and conversion between dataclasses and protobuf messages."""
