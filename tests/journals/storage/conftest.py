"""Fixtures that the storage tests share."""

import pytest
from support.old_formats import copy_to_postgres


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, path):
    """Return the arguments of `Journal.open` for the journal at the module's `path`, once for each database."""
    if request.param == "sqlite":
        return (path,)
    url = request.getfixturevalue("postgres").create_database()
    copy_to_postgres(path, url, "fen")
    return url, "fen"
