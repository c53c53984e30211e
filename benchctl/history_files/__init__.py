"""Reading and writing history files, for `benchctl import` and `benchctl export`."""
