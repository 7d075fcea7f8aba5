from support.murdham import create_party  # noqa: F401 (a fixture)
