"""`benchctl github setup`: creates the GitHub App."""
