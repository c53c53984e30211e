"""Writes JUnit reports."""

from xml.sax.saxutils import quoteattr


def junit(passed=(), failed=(), skipped=(), group="Case"):
    cases = (
        f"<testcase classname={quoteattr(group)} name={quoteattr(name)}>{child}</testcase>\n"
        for names, child in ((passed, ""), (failed, "<failure/>"), (skipped, "<skipped/>"))
        for name in names
    )
    return f'<testsuite name="suite">\n{"".join(cases)}</testsuite>\n'
