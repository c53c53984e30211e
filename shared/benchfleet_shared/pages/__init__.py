"""Runs and trends as HTML: the report, the static site, and the parts that the dashboard shares."""
