"""Timed effects, whose changes are reverted when they end, and resources that recharge."""
