"""Reader for Foundry VTT chat databases."""
