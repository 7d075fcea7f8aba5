"""Reader for Roll20 chat archives."""
