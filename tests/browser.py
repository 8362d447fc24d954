"""Headless Chromium, through browser.js.

Every step waits for the charts, and fails on a script error, a message in the console, a request,
or a part of the page that says it cannot be drawn.
"""

import csv
import io
import json
import os
import subprocess
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


class Browser:
    def __init__(self, chromium: str | Path) -> None:
        self.driver = subprocess.Popen(
            ["node", HERE / "browser.js", chromium],
            env={**os.environ, "NODE_PATH": str(HERE.parent / "build/npm/node_modules")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    def close(self) -> None:
        self.driver.communicate(timeout=30)

    def attempt(self, expression: str, *values: str) -> Any:
        """Each % in the expression stands for one of the values."""
        line = expression.replace("%", "%s") % tuple(map(json.dumps, values))
        print(line, file=self.driver.stdin, flush=True)
        assert self.driver.stdout
        return json.loads(self.driver.stdout.readline())

    def do(self, expression: str, *values: str) -> Any:
        reply = self.attempt(expression, *values)
        assert reply["problems"] == []
        return reply["value"]

    def open(self, path: Path) -> None:
        self.do("page.goto(%).then(() => null)", path.as_uri())

    def click(self, selector: str) -> None:
        self.do("page.locator(%).first().click()", selector)

    def texts(self, selector: str) -> list[str]:
        return list(self.do("page.locator(%).allTextContents()", selector))

    def text(self, selector: str) -> str:
        return "\n".join(self.texts(selector))

    def charts(self) -> list[str]:
        """Their titles, once it is sure that each has marks."""
        titles = self.texts("figure:has(.chart) h3")
        assert self.texts("figure:has(.chart .role-mark > *) h3") == titles
        return titles

    def saved(self, title: str) -> str:
        button = f"figure:has(h3:has-text({json.dumps(title)})) .save"
        return str(self.do("saved(page.locator(%).first())", button))

    def rows(self, title: str) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self.saved(title))))
