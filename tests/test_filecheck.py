"""Runs the `// RUN:` lines of every file under filecheck/, in this process.

A line is a pipeline of `anyshape-opt` and `filecheck` commands, in which `%s` is the file. `not` before a command
expects it to fail, and `2>&1` after it passes its errors on.
"""

import io
import itertools
import re
import shlex
import sys
from pathlib import Path

import pytest
from filecheck.matcher import Matcher
from filecheck.options import parse_argv_options

from anyshape.cli import opt

ROOT = Path(__file__).parent / "filecheck"
TOOLS = {
    "anyshape-opt": lambda command: opt.main(command[1:]),
    "filecheck": lambda command: Matcher.from_opts(parse_argv_options(command)).run(),
}


@pytest.mark.parametrize("case", sorted(ROOT.rglob("*.mlir")), ids=lambda case: str(case.relative_to(ROOT)))
def test_run_lines(case, capsys, monkeypatch):
    lines = re.findall(r"// RUN: (.*)", case.read_text(encoding="utf-8"))
    assert lines, "the file has no RUN line"
    for line in lines:
        words = [word.replace("%s", str(case)) for word in shlex.split(line)]
        piped = ""
        for command in (list(group) for is_pipe, group in itertools.groupby(words, "|".__eq__) if not is_pipe):
            must_fail, merges = command[0] == "not", command[-1] == "2>&1"
            command = command[must_fail : len(command) - merges]
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped.encode()), encoding="utf-8"))
            status = TOOLS[command[0]](command)
            output, errors = capsys.readouterr()
            assert bool(status) == must_fail, f"{line}\n{output}{errors}"
            piped = errors + output if merges else output
