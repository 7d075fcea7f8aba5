"""Exporting a journal, and reading a script, an export or a backup back into one."""
