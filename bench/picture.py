"""Makes docs/report.png, a part of the HTML report as Chromium shows it.

python bench/picture.py
"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from egvec import api

ROOT = Path(__file__).parent.parent
CASE = ROOT / "bench" / "cases" / "founding" / "u4_unpack_nonsplat_shift.mlir"
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# The matrix beside the sweep, over the bits, with nothing that would need a click.
LAYOUT = """
    article { display: grid; grid-template-columns: 1fr 1fr; gap: 0 24px; margin: 0; padding: 0 16px 12px; border: 0 }
    header, article > :not(.matrix, .sweeps, .bits), details, .sweeps > p, .bits figcaption { display: none }
    .sweeps .cards, .sweeps figure { display: block !important }
    .bits { grid-column: 1 / -1 }
    h3 { margin-top: 12px }
"""


def chromium():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


def main():
    if not chromium():
        sys.exit(f"none of {', '.join(BROWSERS)} is on PATH")
    report = api.explore(CASE, "gfx1100,sm_80", sweep={"perm": (0, 8)}, parts="none").to_html()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())
        page = browser.new_page(viewport={"width": 1088, "height": 900}, device_scale_factor=1.6, bypass_csp=True)
        page.set_content(report)
        page.add_style_tag(content=LAYOUT)
        shot = Image.open(io.BytesIO(page.locator("article").screenshot())).convert("RGB")
    shot.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(ROOT / "docs" / "report.png", optimize=True)


if __name__ == "__main__":
    main()
