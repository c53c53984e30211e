"""A branch's series: fed by its runs and by imports, and read as trends."""
