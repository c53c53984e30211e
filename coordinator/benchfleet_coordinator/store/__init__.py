"""The database and the blobs. Its functions take a session, and leave the commit to the caller."""
