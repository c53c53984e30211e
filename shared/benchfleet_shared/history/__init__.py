"""How figures move over time: their steps, and the files that histories come and go in."""
