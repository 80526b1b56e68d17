"""The size of each report, and the CPU time that Chromium takes to open it and draw its first station.

python benchmarks/report.py data_lake/us9/report.html data_lake/us90/report.html
"""

import shutil
import sys
from pathlib import Path

from measuring import row
from playwright.sync_api import Browser, sync_playwright

REPEATS = 3


def opening_s(browser: Browser, file: Path) -> float:
    """Of the page's own process, from its start to its first frame."""
    page = browser.new_page()
    page.goto(file.resolve().as_uri())
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")
    metrics = {each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]}
    page.close()
    return metrics["ProcessTime"]


if __name__ == "__main__":
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        for file in map(Path, sys.argv[1:]):
            row(f"The report of {file.parent.name}, MB", file.stat().st_size / 1e6, at_most=10)
            row("  CPU seconds to open it", min(opening_s(browser, file) for _ in range(REPEATS)))
