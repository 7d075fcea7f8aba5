"""Read models: sheets, the log and every other view, each computed from the entries of a journal."""
