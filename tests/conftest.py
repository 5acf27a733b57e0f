import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_home():
    """The directory of public data; tests that request it are skipped without it."""
    directory = os.environ.get("SKLEARN_LOWRANK_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip("SKLEARN_LOWRANK_DATA does not name a directory")
    return Path(directory)
