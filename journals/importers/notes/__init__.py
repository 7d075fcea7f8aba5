"""The importer for Markdown notes, such as an Obsidian vault. See `docs/importing-notes.md`."""
