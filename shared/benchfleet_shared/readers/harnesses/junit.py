"""JUnit XML, as tests by name and their counts. Its times are of single runs, and are not read."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from benchfleet_shared.model.digests import short_digest
from benchfleet_shared.model.named_tests import PASS_RATE, SEPARATOR, TESTS, NamedTests, metrics_of
from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.units import Unit
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.measurements import measured
from benchfleet_shared.readers.model import Measurement, Results
from benchfleet_shared.readers.reader import Reader, ReaderOutput
from benchfleet_shared.readers.xml_scan import XmlElement, root_pattern, xml_elements
from benchfleet_shared.text.read_errors import ReadError, quote
from benchfleet_shared.text.sanitize import one_line, shorten

_MAX_NAME_LENGTH = 300
_COUNTS = NamedTests._fields
_UNITS = {
    PASS_RATE: Unit("%", Better.HIGHER),
    "passed": Unit("", Better.HIGHER),
    "failed": Unit("", Better.LOWER),
    "skipped": Unit("", Better.LOWER),
}
_ROOT = root_pattern("testsuites", "testsuite")
# GoogleTest and CTest mark a test that did not run with an attribute.
_NOT_RUN = ("notrun", "disabled", "skipped")


def _recognises(document: Document) -> bool:
    return document.mentions("<testsuite") and _ROOT.search(document.text) is not None


def _read(document: Document, options: ReaderOptions) -> ReaderOutput:
    elements = xml_elements(document.text, _ROOT)
    if not any(tests := _named_tests(elements)):
        return _measurements(_stated_counts(elements))
    if options.repeats:
        tests = tests.with_reruns_merged()
    return [*_measurements(tests.counts()), tests]


def _named_tests(elements: list[XmlElement]) -> NamedTests:
    """The test cases by outcome. Surefire's `flakyFailure` marks one that passed in the end."""
    outcomes: dict[int, str] = {}
    for element in elements:
        case = id(element.parent)
        if element.tag == "testcase":
            not_run = element.attributes.get("status") in _NOT_RUN
            outcomes[id(element)] = "skipped" if not_run else "passed"
        elif case in outcomes and element.tag in ("failure", "error"):
            outcomes[case] = "failed"
        elif element.tag == "skipped" and outcomes.get(case) == "passed":
            outcomes[case] = "skipped"
    names: dict[str, list[str]] = {outcome: [] for outcome in _COUNTS}
    for element in elements:
        if element.tag == "testcase":
            names[outcomes[id(element)]].append(_name(element))
    return NamedTests(**{outcome: tuple(its) for outcome, its in names.items()})


def _name(case: XmlElement) -> str:
    """`CLASS::NAME`. The suite stands in for a class that the report does not give."""
    own = case.attributes.get("name", "").strip() or "(unnamed)"
    suite = case.parent.attributes.get("name", "") if case.parent else ""
    group = case.attributes.get("classname", suite).strip()
    name = f"{group}{SEPARATOR}{own}" if group and group != own else own
    if len(name) <= _MAX_NAME_LENGTH and name.isprintable():
        return name
    # The digest keeps apart the names that differ only in what is left out.
    ending = f" #{short_digest(name.encode())}"
    return shorten(one_line(name), _MAX_NAME_LENGTH - len(ending), cut="middle") + ending


def _stated_counts(elements: list[XmlElement]) -> Counter[str]:
    """Adds up the totals of the innermost suites, for a report that lists no test cases."""
    suites = [element for element in elements if element.tag in ("testsuites", "testsuite")]
    outer = {id(suite.parent) for suite in suites}
    counts: Counter[str] = Counter()
    for suite in suites:
        if id(suite) not in outer:
            failed = _total(suite, "failures", "errors")
            skipped = _total(suite, "skipped", "skips", "disabled")
            passed = max(_total(suite, "tests") - failed - skipped, 0)
            counts.update(passed=passed, failed=failed, skipped=skipped)
    return counts


def _total(suite: XmlElement, *keys: str) -> int:
    texts = [suite.attributes.get(key) or "0" for key in keys]
    for key, text in zip(keys, texts, strict=True):
        if not text.isdecimal() or len(text) > 15:
            problem = f"expected a count in {key!r}, found {quote(text)}"
            raise ReadError(f"line {suite.line}", problem, "check the tool that wrote the report")
    return sum(map(int, texts))


def _measurements(counts: Mapping[str, float]) -> list[Measurement]:
    return [
        measured(TESTS, metric, _UNITS[metric], value, primary=metric == PASS_RATE, exact=True)
        for metric, value in metrics_of(counts).items()
    ]


def join_reports(reports: Sequence[Results]) -> tuple[list[Measurement], NamedTests | None]:
    """Adds up reports that are parts of one test run, such as Maven's file for each class.

    The tests are returned only if every report names its own.
    """
    named = [each.tests for each in reports if each.tests]
    if named and len(named) == len(reports):
        tests = NamedTests.joined(named)
        if reports[0].has_repeats:
            tests = tests.with_reruns_merged()
        return _measurements(tests.counts()), tests
    return sum_test_counts(found for each in reports for found in each.measurements), None


def sum_test_counts(reports: Iterable[Measurement]) -> list[Measurement]:
    """Adds up the counts of several reports, and computes their pass rate."""
    counts = dict.fromkeys(_COUNTS, 0.0)
    for found in reports:
        if found.metric in counts:
            counts[found.metric] += found.value or 0
    return _measurements(counts)


READERS = (Reader("JUnit XML with at least one test", _recognises, _read),)
