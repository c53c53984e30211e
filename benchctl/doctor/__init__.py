"""`benchctl doctor`: what on this machine adds noise, or keeps jobs from running."""
