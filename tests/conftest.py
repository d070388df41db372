import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data sets."""
    folder = os.environ.get("GRAPHAE_DATA")
    if not folder or not (Path(folder) / "planetoid").is_dir():
        pytest.skip("needs the real data sets: point GRAPHAE_DATA at their folder")
    return Path(folder)
