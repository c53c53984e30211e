"""One reader for each harness."""
