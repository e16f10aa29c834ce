import runpy
from pathlib import Path


def test_custom_rewrite(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "custom_rewrite.py"), run_name="__main__")
    output = capsys.readouterr().out
    assert "arith.constant 2.500000e-01" in output
    assert (output.count("arith.mulf"), output.count("arith.divf")) == (1, 1)
