"""Recaps. `build` builds one model from the history, and each module in `formats` renders it."""
