"""The bridge to GitHub: events in, comments and checks out."""
