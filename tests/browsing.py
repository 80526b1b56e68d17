"""A real browser, and the programs that some tests need beside Python."""

import os
import shutil
from contextlib import contextmanager

import pytest


def program(name):
    """Its path. Without it a test is skipped, but fails in CI."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {name}; .ci/run installs it")
    return path


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright runs, no other event loop can."""
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=quiet)


@contextmanager
def opened(browser, file, width=1280):
    """A page, which must have no script error and ask for nothing beyond its own file."""
    page, faults = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda r: r.url.startswith((file.as_uri(), "data:", "blob:")) or faults.append(r.url))
    page.goto(file.as_uri())
    yield page
    page.close()
    assert faults == []
