"""Making a new journal from the first entries of another."""

from contextlib import closing
from pathlib import Path
from uuid import uuid4

from ..storage.application import CampaignApplication
from ..storage.picture_transfer import copy_pictures
from ..storage.rebuild import rebuild_index
from ..storage.sqlite import SQLiteStore
from ..storage.stored_history import StoredHistory


def write_fork(history: StoredHistory, last_entry: int, target: Path, overwrite: bool) -> None:
    """Write entries 1 to `last_entry` of `history`, as recorded, to the journal file `target`, with a new fork id.

    The file is no more readable than the journal. It must not exist, unless `overwrite`.
    """
    history.get_entry(last_entry)  # Refuses a number that the journal lacks.
    parent = history.application
    with closing(SQLiteStore.create_temporary(str(target), private=not parent.store.path)) as store:
        store.source_paths = [parent.store.path]
        application = CampaignApplication(store, parent.load_game)
        with store.transaction():
            for page in history.reader.iter_pages():
                rows = [row for row in page if row.originator_version <= last_entry]
                application.recorder.insert_events(rows)
                copy_pictures(history.reader, rows, application.pictures)
                if page[-1].originator_version >= last_entry:
                    break
            rebuild_index(application)
            store.write_fork_id(uuid4().hex)
        store.backup(target, overwrite)
