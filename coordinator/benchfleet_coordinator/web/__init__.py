"""The HTTP server: probes, webhooks and the dashboard."""
