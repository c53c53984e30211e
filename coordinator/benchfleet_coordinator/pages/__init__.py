"""Trends and scoreboards as charts and HTML, for the dashboard and the published site."""
