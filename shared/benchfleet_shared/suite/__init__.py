"""The suite file, `.benchfleet.yml`."""
