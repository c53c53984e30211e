"""The dashboard: pages that are rendered here, and a little script that keeps them current."""
