"""Commands, events, state, dice and corrections. No I/O, no clock and no randomness of its own."""
