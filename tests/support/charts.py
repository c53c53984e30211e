"""Reading what a chart says, from its Vega-Lite spec or its SVG."""

import json
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"
_DRAWING_TAGS = {"svg", "g", "path", "line", "rect", "circle", "text", "tspan", "title", "style"}


def column(spec, field):
    """Returns a field's values in the first layer that has it."""
    for part in (spec, *spec["layer"]):
        values = part.get("data", {}).get("values")
        if values and field in values[0]:
            return [each[field] for each in values]
    return []


def subtitle(spec):
    return " ".join(spec["title"]["subtitle"])


def texts(svg):
    return ["".join(each.itertext()) for each in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def assert_only_draws(svg):
    tags = {each.tag.removeprefix(SVG) for each in ElementTree.fromstring(svg).iter()}
    assert tags <= _DRAWING_TAGS
    assert b"NaN" not in svg


def assert_hostile_text_is_only_data(spec):
    assert "onerror" in json.dumps(spec, allow_nan=False)
    assert "</scr" not in json.dumps(_without_data(spec))


def _without_data(part):
    if isinstance(part, list):
        return [_without_data(each) for each in part]
    if not isinstance(part, dict):
        return part
    # The legend's `domain` is a list of values.
    data = {"data", "domain"} | ({"title", "description"} if "$schema" in part else set())
    return {key: _without_data(each) for key, each in part.items() if key not in data}
