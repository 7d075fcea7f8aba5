"""The table page. The server renders all of its HTML, and its scripts only insert that into the DOM."""
