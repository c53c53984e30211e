"""Bisections and backfills: many runs that serve one purpose."""
