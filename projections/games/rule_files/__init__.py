"""The presentation of games that are defined by a rule file."""
