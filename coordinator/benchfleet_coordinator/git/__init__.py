"""The coordinator's git mirrors, and the queries that it runs on them."""
