"""Runs the Python examples of each page in order, in a scratch folder that has a copy of examples/.

A block that cannot run is preceded by a line `<!-- not run: the reason -->`.
"""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^(?P<excuse><!-- not run: .+ -->\n)?```python\n(?P<code>(?s:.*?))^```$", re.MULTILINE)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if b"```python" in page.read_bytes()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        if not example["excuse"]:
            padding = "\n" * text.count("\n", 0, example.start("code"))  # Tracebacks then give the page's own lines.
            exec(compile(padding + example["code"], page, "exec"), names)
