"""The gRPC services. A handler decodes, calls one operation and encodes."""
