"""Draw docs/report.png: the top of the report on Les Misérables. Needs chromium on PATH."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import graphae as ga

PICTURE = Path(__file__).parents[1] / "docs" / "report.png"
WIDTH = 1000
LINKS_SHOWN = 4

with TemporaryDirectory() as folder, sync_playwright() as playwright:
    ga.run(ga.load_dataset("les-miserables"), folder)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(offline=True, viewport={"width": WIDTH, "height": 1400})
    page.goto((Path(folder) / "report.html").as_uri())
    page.wait_for_selector("body[data-ready]")
    first_cut = page.locator("#links tr").nth(1 + LINKS_SHOWN).bounding_box()
    page.screenshot(path=PICTURE, clip={"x": 0, "y": 0, "width": WIDTH, "height": first_cut["y"]})
