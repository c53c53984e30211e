"""Code hosts: their events start runs, and results go back as comments and statuses."""
