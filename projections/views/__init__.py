"""Views of the history as plain data, each built for one audience."""
