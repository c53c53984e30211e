"""The dashboard's routes, by subject. Each calls operations or queries, and renders a page."""
