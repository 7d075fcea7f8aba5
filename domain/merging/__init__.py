"""Deciding the entries of another copy of a journal as entries of this one."""
