import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchfleet_coordinator.publishing.readme import END, START, with_section
from benchfleet_shared.errors import InputError

BLOCK = f"{START}\n\nfast\n\n{END}\n"
SECTION = f"## Performance\n\n{BLOCK}"


@pytest.mark.parametrize(
    ("readme", "gap"),
    [
        ("", ""),
        ("# Title", "\n\n"),
        ("# Title\n\n", ""),
        ("---\n# Performance\nlicense: mit\n---\n", "\n"),
        ("\ufeff---\nPerformance\n---", "\n\n"),
        (f"```\n## Performance\n{START}\nexample\n{END}\n```\n", "\n"),
        (f"    ## Performance\n    {START}\n", "\n"),
        (f"<pre>\n{START}\n</pre>\n", "\n"),
        (f"Write `{START}` there.\n", "\n"),
        ("> ## Performance\n", "\n"),
        ("## Performance tuning\n", "\n"),
        ("~~~~\nnever closed", "\n~~~~\n\n"),
    ],
)
def test_the_section_is_added_at_the_end(readme, gap):
    assert with_section(readme, "fast") == readme + gap + SECTION


@pytest.mark.parametrize(
    "heading",
    [
        "## Performance",
        "Performance\n---",
        "## 🚀 **performance**:",
        "## 3. Performance ##",
        '<h2 align="center">Performance</h2>',
    ],
)
def test_the_block_ends_the_teams_own_section(heading):
    before = f"# Title\x0c\u2028\n\n{heading}\n\nOurs.\n\n### Details\n\n```\n# no heading\n```\n"
    assert with_section(f"{before}## Usage\n", "fast") == f"{before}\n{BLOCK}\n## Usage\n"


@pytest.mark.parametrize("level", range(1, 7))
def test_their_heading_may_have_any_level(level):
    readme = f"{'#' * level} Performance\n"
    assert with_section(readme, "fast") == f"{readme}\n{BLOCK}"


def test_only_what_is_between_the_markers_is_updated():
    readme = f"## Speed\n<div>\n{START}\nslow\n{END}  \n</div>\r\n## Performance"
    assert with_section(readme, "fast\n") == readme.replace("slow\n", "\nfast\n\n")


def test_line_endings_follow_the_readme():
    expected = f"# Title\n\n{SECTION}".replace("fast", "a\nb").replace("\n", "\r\n")
    assert with_section("# Title\r\n", "a\nb") == expected


@pytest.mark.parametrize("readme", [f"{START}\nOurs.\n", f"{END}\n{START}\n", BLOCK * 2])
def test_broken_markers_are_left_to_a_person(readme):
    with pytest.raises(InputError, match="once each"):
        with_section(readme, "fast")


@pytest.mark.parametrize(("readme", "body"), [("<pre>\n", "fast"), ("", "```"), ("", END)])
def test_a_section_that_could_not_be_found_again_is_refused(readme, body):
    with pytest.raises(InputError, match="mend it"):
        with_section(readme, body)


LINES = ["", "text", "# A", "### Performance", "---", "```", "- item", "  ```", "> q", "<div>"]


@settings(deadline=None, database=None, derandomize=True)
@given(st.lists(st.sampled_from(LINES)), st.sampled_from(["\n", "\r\n", "\r"]))
def test_an_update_equals_a_first_addition_and_removes_nothing(lines, newline):
    readme = newline.join(lines)
    added = with_section(readme, "fast")
    assert with_section(with_section(readme, "### Old\n\n<img>"), "fast") == added
    rest = iter(added)
    assert all(character in rest for character in readme)
