"""`benchctl init`: drafts a first suite file for a repository, and tests it by running it."""
