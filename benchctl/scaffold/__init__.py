"""`benchctl init`: drafts a first suite file for a repository, and proves it on head."""
