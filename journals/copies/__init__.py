"""Merging, forking and comparing the copies of one campaign."""
