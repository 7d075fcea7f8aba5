"""Reader for the JSON of a D&D Beyond character."""
