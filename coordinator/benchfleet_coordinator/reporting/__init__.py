"""From what agents report to what people read."""
