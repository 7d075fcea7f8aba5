import pytest
from support.hosting import serve_host  # noqa: F401 (fixtures)
from support.serving import serve  # noqa: F401


@pytest.fixture
def expect():
    return pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect
