"""How every fuzzer chooses between its quick mode and its long one."""

import os


def seeds(quick):
    """`quick` seeds from 0, or else ANYSHAPE_CASES of them from ANYSHAPE_SEED."""
    first = int(os.environ.get("ANYSHAPE_SEED", "0"))
    return range(first, first + int(os.environ.get("ANYSHAPE_CASES", quick)))
