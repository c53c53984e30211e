"""Reads tables: a benchmark's results, imported histories, and files of samples.

`scan` finds the tables in a program's output, and skips the log lines around and between their
rows. `csv_file` reads a file that is a single table, and refuses a row that does not fit. Both
give a `Table` of text cells, and `number_columns` reads its columns as numbers.
"""
