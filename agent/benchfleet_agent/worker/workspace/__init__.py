"""A job's files: checkouts, builds, caches, images and artifacts."""
