"""`benchctl calibrate`: what size of change this machine could detect."""
