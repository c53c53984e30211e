"""Gitea and Forgejo, which share one API."""
