"""Renderers of the recap model: plain text, Markdown, Discord messages and HTML."""
