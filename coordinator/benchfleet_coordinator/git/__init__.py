"""The coordinator's git mirrors, and the questions that it asks of them."""
