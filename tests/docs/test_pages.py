"""That the manual's links lead somewhere, and that the commands which it shows exist."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import typer
from markdown_it import MarkdownIt

from benchctl.main import app

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "examples/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]
BENCHCTL = typer.main.get_command(app)
# The arguments end at a pipe, a redirection, the next command, or the `--` before a user's own.
CALL = re.compile(r"(?<![\w./\[-])benchctl (\S.*?)(?= -- |[|;&<>)]|$)")
SHELL_BLOCKS = ("", "sh", "bash", "console")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def inline_tokens_of(page):
    return [child for token in tokens_of(page) for child in token.children or ()]


def anchors_of(page):
    """The ids that GitHub gives to the page's headings."""
    tokens = tokens_of(page)
    headings = [tokens[n + 1] for n, token in enumerate(tokens) if token.type == "heading_open"]
    titles = ("".join(child.content for child in heading.children) for heading in headings)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    broken = []
    for token in inline_tokens_of(page):
        link = token.attrs.get("href") or token.attrs.get("src")
        if not link or urlsplit(link).scheme:
            continue
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    return broken


def benchctl_calls(page):
    """The arguments of each `benchctl` in the page's shell blocks and inline code."""
    snippets = [each.content for each in inline_tokens_of(page) if each.type == "code_inline"]
    for token in tokens_of(page):
        if token.type == "fence" and token.info in SHELL_BLOCKS:
            lines = token.content.replace("\\\n", " ").splitlines()
            snippets += [line for line in lines if token.info != "console" or line.startswith("$ ")]
    uncommented = (snippet.partition("#")[0] for snippet in snippets)
    return [call.split() for snippet in uncommented for call in CALL.findall(snippet)]


def unknown_words(arguments):
    """The subcommands and flags among the arguments that benchctl does not have."""
    command, unknown, is_value = BENCHCTL, [], False
    for word in arguments:
        options = {
            flag: each for each in command.params for flag in (*each.opts, *each.secondary_opts)
        }
        if is_value:
            is_value = False
        elif re.fullmatch(r"--?[a-z][a-z-]*(=.*)?", word):
            flag, equals, _ = word.partition("=")
            if flag in options:
                is_value = not (equals or options[flag].is_flag)
            elif flag != "--help":
                unknown.append(flag)
        elif hasattr(command, "commands") and word[0].islower():
            command = command.get_command(None, word)
            if command is None:
                return [*unknown, word]
    return unknown


@each_page
def test_every_relative_link_and_anchor_resolves(page):
    assert broken_links(page) == []


@each_page
def test_every_benchctl_command_and_flag_exists(page):
    unknown = {" ".join(call): unknown_words(call) for call in benchctl_calls(page)}
    assert {call: words for call, words in unknown.items() if words} == {}


def test_the_readme_links_to_every_page_of_the_manual():
    links = {token.attrs.get("href") for token in inline_tokens_of(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} - links == set()


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# What `init` does\n[a](#what-init-does) [b](page.md#gone) ![c](gone.png)")
    assert broken_links(page) == ["page.md#gone", "gone.png"]


def test_a_wrong_command_or_flag_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "Try `benchctl runs shew`.\n"
        "```\n"
        "benchctl --token secret compare --fresh \\\n --bnech a -- ./own --flag\n"
        "TOKEN=$(benchctl tokens create --role join) other --flag\n"
        "```\n"
    )
    assert [unknown_words(call) for call in benchctl_calls(page)] == [["shew"], ["--bnech"], []]
