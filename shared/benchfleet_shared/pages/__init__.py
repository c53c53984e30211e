"""The HTML that benchctl's report, the published site and the dashboard share."""
