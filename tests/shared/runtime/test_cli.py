"""What all three programs do at their outermost edge."""

from tests.support.programs import benchctl


def test_an_ascii_locale_gets_escapes_for_the_characters_that_it_lacks(tmp_path):
    results = tmp_path / "results.json"
    results.write_text('[{"name": "a", "unit": "us", "value": 2}]')
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    shown = benchctl("parse", results, env=ascii_locale)

    assert shown.code == 0
    assert r"2 \xb5s" in shown.stdout
