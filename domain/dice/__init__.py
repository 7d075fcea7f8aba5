"""Dice: the source of each face (`faces`), and the formula language.

A formula goes from text (`grammar`, `parser`) to a syntax tree (`tree`), and from there to a closure (`evaluator`) or
back to text (`formatter`). `expression` is the entry point for code that only needs a result.
"""
