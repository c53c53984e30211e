"""CSV files that people open in spreadsheets."""
