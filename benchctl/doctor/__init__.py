"""`benchctl doctor`: what on this machine adds noise to measurements."""
