"""Names that are too long for a chart."""

import pytest

from benchfleet_shared.charts import bars
from benchfleet_shared.charts.rendering import render
from benchfleet_shared.charts.rounds import by_round
from benchfleet_shared.charts.theme import LIGHT
from tests.support.charts import texts
from tests.support.reports import finding, job, rounds, run


@pytest.mark.slow
def test_what_tells_two_names_apart_is_never_cut():
    sides = [f"backend=onnxruntime, workers={n}, python=3.11, os=ubuntu-24.04" for n in (16, 32)]
    pair = job(finding("parse", 1, 2), sides=tuple(sides))
    found = finding("a_wide_name_" * 9, 1, 2), finding("other", 1, 2)
    cells = [job(*found, cell={"workers": n}) for n in ("16", "32")]
    specs = {
        "sides": bars.latency(run(pair), LIGHT),
        "legend": by_round(pair, rounds(pair), "parse", pair.comparison.findings[0].metric, LIGHT),
        "cells": bars.latency(run(*cells), LIGHT),
    }
    for name, svg in render(specs).items():
        cut = " ".join(each for each in texts(svg) if "…" in each)
        assert ("workers=16" in cut, "workers=32" in cut) == (True, True), name
