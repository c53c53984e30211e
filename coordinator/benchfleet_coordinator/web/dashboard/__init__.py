"""The dashboard: pages rendered on the server, and small scripts that keep them current."""
