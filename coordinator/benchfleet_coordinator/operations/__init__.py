"""What a caller may do, each with the role that it needs. gRPC and the dashboard call these."""
