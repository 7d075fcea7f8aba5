"""The catalogue of topics and quests, and full-text search of what users wrote."""
