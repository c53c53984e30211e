"""What only the dashboard reads from the database."""
