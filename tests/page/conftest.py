import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from serving import running
from surestep.page.app import create_page

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
expect.set_options(timeout=30_000)


class Visitor:
    """One browser, which may have several tabs."""

    def __init__(self, context, url):
        self.context, self.url, self.requests = context, url, []
        context.on("request", lambda request: self.requests.append(request.url))
        self.page = self.tab()

    def tab(self):
        page = self.context.new_page()
        page.goto(self.url)
        return page

    def say(self, text):
        box = self.page.locator("#box textarea")
        expect(box).not_to_have_attribute("placeholder", "")
        box.fill(text)
        box.press("Enter")

    def sees(self, text, where="#chat"):
        expect(self.page.locator(where)).to_contain_text(text)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()


@pytest.fixture
def visit():
    """Playwright keeps an event loop running, so it lasts for only one test."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield lambda url, **options: Visitor(browser.new_context(**options), url)
        browser.close()


@pytest.fixture
def page_of():
    @contextmanager
    def serve(agents, **options):
        with running(lambda _: create_page(agents, **options)) as url:
            yield url

    return serve
