import pytest
from emitted_programs import artifact

from anyshape import Program


@pytest.fixture(scope="module")
def program():
    return Program(artifact(), threads=3)
