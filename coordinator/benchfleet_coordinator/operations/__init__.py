"""What a caller may do, each with the roles that may do it. gRPC and the dashboard call these.

An operation takes `Services`, an `Actor` and plain values, and returns messages. It checks what the
actor may see, redacts for visitors, and writes its own audit entry and log event.
"""
