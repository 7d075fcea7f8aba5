import pytest
from support.vaults import VaultFixture


@pytest.fixture
def vault(tmp_path):
    return VaultFixture(tmp_path)
