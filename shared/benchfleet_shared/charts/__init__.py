"""A run's charts. One Vega-Lite spec gives both the static SVG and the interactive chart.

Users' text goes only into a spec's data and title: never into an expression or a field's name.
"""
