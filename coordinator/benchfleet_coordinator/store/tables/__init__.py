"""The database schema. A change here needs a migration; a test compares the two."""
