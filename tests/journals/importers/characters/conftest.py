import pytest
from support.characters import ImportDirectory


@pytest.fixture
def directory(tmp_path):
    return ImportDirectory(tmp_path)
