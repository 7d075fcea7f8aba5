"""The history, the edits that a correction requests, and their propagation to later entries."""
