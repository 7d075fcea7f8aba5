"""The GM's downloads and uploads. Each runs in its own temporary directory, and no request names a path."""
