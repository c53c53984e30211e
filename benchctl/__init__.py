"""The command line of benchfleet."""
