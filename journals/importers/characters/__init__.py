"""Importers for character sheets. See `docs/importing-characters.md`."""
