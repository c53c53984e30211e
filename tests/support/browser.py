"""Headless Chromium, driven by Playwright."""

import contextlib
import shutil
from collections.abc import Iterator

from playwright.sync_api import Browser, Page, sync_playwright

CHROMIUM = shutil.which("chromium")
"""For `needs(CHROMIUM, "chromium")`."""
PHONE = {"width": 390, "height": 844}
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    """Keep it no longer than a module: while it is open, the thread cannot use `asyncio.run`."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        yield browser
        browser.close()


@contextlib.contextmanager
def strict_page(browser: Browser, **options) -> Iterator[Page]:
    """A page on which any error, warning, refusal by a policy or failed request fails the test."""
    problems = []

    def on_message(message):
        if message.type in ("error", "warning"):
            problems.append(message.text)

    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("console", on_message)
        page.on("pageerror", lambda error: problems.append(str(error)))
        yield page
    assert not problems, problems


def draw_charts(page: Page) -> int:
    """Unfolds everything, scrolls to each chart until it is drawn, and gives their number."""
    return page.evaluate("""async () => {
        document.querySelectorAll("details").forEach((each) => (each.open = true));
        const figures = document.querySelectorAll("figure.chart");
        for (const figure of figures) {
            for (let frames = 0; !figure.classList.contains("drawn"); frames++) {
                if (frames > 1800) throw new Error(`never drawn: ${figure.innerText}`);
                figure.scrollIntoView();
                await new Promise(requestAnimationFrame);
            }
        }
        scrollTo(0, 0);
        return figures.length;
    }""")


def overflows(page: Page) -> bool:
    """Whether the whole page scrolls sideways."""
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
