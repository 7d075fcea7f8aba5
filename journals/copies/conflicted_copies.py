"""Finding the conflicted copies that a sync client has left beside a journal."""

import os
from contextlib import suppress
from pathlib import Path


def list_conflicted_copies(path: Path) -> list[Path]:
    """Return the files beside the journal `path` that are named as Dropbox, Nextcloud or Syncthing name a conflict."""
    with suppress(OSError):
        return [
            path.parent / name
            for name in sorted(os.listdir(path.parent))  # noqa: PTH208 (it builds no path for other files)
            if name.startswith((f"{path.stem} (", f"{path.stem}.", f"{path.stem}_conflict"))
            and name.endswith(path.suffix)
            and "conflict" in name.removeprefix(path.stem).lower()
        ]
    return []
