"""The party that Murdham's rule tests start from."""

import pytest

ABILITIES = "str=9 agi=9 wit=9"


@pytest.fixture
def create_party(game):
    """Return a function that adds a character for each keyword, with those fields, and then plays `script`."""

    def create_campaign(script="", **fields_by_name):
        return game(
            "murdham", "".join(f"add {name} {ABILITIES} {fields}\n" for name, fields in fields_by_name.items()) + script
        )

    return create_campaign
