"""The local machine: its load and clock speed, and its folders."""
