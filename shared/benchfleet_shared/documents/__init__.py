"""The JSON of the HTTP API as typed models, which the Python API returns too.

`reports/run_json.py` and `reports/history_json.py` write these documents, and a test holds the two
to the same fields. Programs rely on them: add fields, but never rename or remove one.
"""
