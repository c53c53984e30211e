"""Runs and trends as pictures. One Vega-Lite spec gives the static SVG and the interactive chart.

Users' text goes only into a spec's data and title: never into an expression or a field's name.
"""
