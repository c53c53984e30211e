"""Running git, and reading what a commit records."""
