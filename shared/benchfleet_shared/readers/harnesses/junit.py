"""JUnit XML, as counts of tests. Its times are those of single runs, and are not read."""

from collections import Counter
from collections.abc import Iterable, Mapping

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.units import Unit
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.measurements import measured
from benchfleet_shared.readers.model import Measurement
from benchfleet_shared.readers.reader import Reader
from benchfleet_shared.readers.xml_scan import XmlElement, root_pattern, xml_elements
from benchfleet_shared.text.read_errors import ReadError, quote

_NAME = "tests"
_COUNTS = {"passed": Better.HIGHER, "failed": Better.LOWER, "skipped": Better.LOWER}
_ROOT = root_pattern("testsuites", "testsuite")
# GoogleTest and CTest mark a test that did not run with an attribute.
_NOT_RUN = ("notrun", "disabled", "skipped")


def _recognises(document: Document) -> bool:
    return document.mentions("<testsuite") and _ROOT.search(document.text) is not None


def _read(document: Document, _: ReaderOptions) -> list[Measurement]:
    elements = xml_elements(document.text, _ROOT)
    return _measurements(_count_cases(elements) or _stated_counts(elements))


def _count_cases(elements: list[XmlElement]) -> Counter[str]:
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
    return Counter(outcomes.values())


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
    if not (total := sum(counts.values())):
        return []
    rate = 100 * counts["passed"] / total
    return [measured(_NAME, "pass-rate", Unit("%", Better.HIGHER), rate, exact=True)] + [
        measured(_NAME, outcome, Unit("", better), counts[outcome], primary=False, exact=True)
        for outcome, better in _COUNTS.items()
    ]


def sum_test_counts(reports: Iterable[Measurement]) -> list[Measurement]:
    """Adds up reports that are parts of one test run, such as Maven's file for each class."""
    counts = dict.fromkeys(_COUNTS, 0.0)
    for found in reports:
        if found.metric in counts:
            counts[found.metric] += found.value or 0
    return _measurements(counts)


READERS = (Reader("JUnit XML with at least one test", _recognises, _read),)
