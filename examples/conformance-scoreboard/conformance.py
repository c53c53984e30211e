"""Stands in for the ONNX backend tests: tests the image's backend, and writes its reports."""

import argparse
import json
import math
import os
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import backends

CASES = [(n / 13 - 4, 5 - n / 11) for n in range(101)]


def outcome(name, a, b):
    if os.environ["BACKEND_DEVICE"] != os.environ["TEST_DEVICE"]:
        return "skipped"
    try:
        found = backends.run(os.environ["BACKEND"], name, a, b)
    except NotImplementedError:
        return "skipped"
    expected, tolerance = backends.OPERATORS[name](a, b), float(os.environ["TOLERANCE"])
    return "passed" if math.isclose(found, expected, rel_tol=tolerance) else "failed"


def write_junit(tests, path):
    suite = ElementTree.Element("testsuite", name="conformance")
    for kind, names in tests.items():
        for group, _, name in (each.rpartition("::") for each in names):
            case = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
            if kind != "passed":
                ElementTree.SubElement(case, "failure" if kind == "failed" else "skipped")
    ElementTree.ElementTree(suite).write(path, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--junitxml", help="where to write a JUnit report")
    junit_path = parser.parse_args().junitxml
    tests = {"passed": [], "failed": [], "skipped": []}
    for name in sorted(backends.OPERATORS):
        for number, case in enumerate(CASES):
            tests[outcome(name, *case)].append(f"NodeTest::test_{name.lower()}_{number:03}_cpu")
    report = {"date": time.strftime("%m/%d/%Y %H:%M:%S", time.gmtime()), **tests}
    packages = [{"name": os.environ["BACKEND"], "version": os.environ["BACKEND_VERSION"]}]

    folder = Path(os.environ["RESULTS_DIR"])
    (folder / "report.json").write_text(json.dumps(report, indent=4, sort_keys=True))
    (folder / "pip-list.json").write_text(json.dumps(packages))
    operators, _ = backends.BACKENDS[os.environ["BACKEND"]]
    Path(os.environ["CSVDIR"], "nodes.csv").write_text("\n".join(["Op", *operators, ""]))
    if junit_path:
        write_junit(tests, junit_path)
    print(", ".join(f"{len(names)} {kind}" for kind, names in tests.items()))
    sys.exit(bool(tests["failed"]))


if __name__ == "__main__":
    main()
