"""Runs the demo in a temporary home, and saves its Deployment page as docs/screenshot.png.

.venv/bin/python -m scripts.screenshot
"""

import asyncio
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.browser import chromium
from tests.support.environment import clean_environment

ROOT = Path(__file__).parent.parent


async def photograph(sign_in_link: str) -> None:
    async with chromium() as browser:
        page = await browser.new_page(viewport={"width": 1360, "height": 800})
        await page.goto(sign_in_link)
        for name in ("Demo", "Deployment"):
            await page.get_by_role("link", name=name).first.click()
        await page.locator("li", has_text="Every deploy goes to staging").locator("a:visible").last.hover()
        await page.wait_for_timeout(1_000)  # for the citation's card
        await page.screenshot(path=ROOT / "docs" / "screenshot.png")


def main() -> None:
    with TemporaryDirectory() as home:
        command, environment = [sys.executable, ROOT / "scripts" / "demo.py"], clean_environment(WIKIFOLD_HOME=home)
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, encoding="utf-8") as demo:
            try:
                links = (re.search(r"Sign in: +(\S+)", line) for line in demo.stdout)
                asyncio.run(photograph(next(filter(None, links))[1]))
            finally:
                demo.terminate()


if __name__ == "__main__":
    main()
