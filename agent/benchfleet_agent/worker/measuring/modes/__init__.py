"""The measuring modes."""
