"""What only the dashboard reads. Each query takes an `Actor`, and finds its rows through it."""
