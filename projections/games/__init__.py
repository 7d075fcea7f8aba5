"""The presentation of each game: its event renderers, sheet layout and recap style."""
