"""Atomic writes, text input and progress reporting."""
