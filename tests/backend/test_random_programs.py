"""The long mode: ANYSHAPE_CASES=20000 ANYSHAPE_SEED=1000 pytest tests/backend/test_random_programs.py"""

import fuzzing
import pytest
from differential import Sandbox
from program_steps import STEPS
from random_programs import random_case


def test_native_code_agrees_with_the_interpreter():
    with Sandbox() as sandbox:
        for seed in fuzzing.seeds(quick=90):
            if fault := sandbox.fault(case := random_case(seed, STEPS)):
                small = sandbox.shrunk(case, fault)
                pytest.fail(f"seed {seed}, {fault.kind}\n{fault.details}\n{small}\n{small.describe()}", pytrace=False)
