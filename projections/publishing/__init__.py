"""The whole campaign as linked pages. `pages` builds them, and `site` or `vault` renders them."""
