"""`benchctl demo`: a small project to measure."""
