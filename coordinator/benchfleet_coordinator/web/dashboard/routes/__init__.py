"""The addresses of the dashboard, by subject."""
