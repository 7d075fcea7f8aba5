"""A directory of notes and its journal, for the tests of the notes importer."""

from campaign_journal.journals import Journal
from campaign_journal.journals.importers import ImportOptions, import_files

PUBLIC = "---\npublic: true\n---\n"


class VaultFixture:
    """Writes notes under `root`, imports them, and reads the journal."""

    def __init__(self, root):
        self.directory, self.journal_path = root / "vault", root / "campaign.db"

    def write_notes(self, notes):
        for name, text in notes.items():
            path = self.directory / f"{name}.md"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def import_notes(self, notes=None, source=None, **options):
        """Write `notes`, a mapping from names to texts, import the directory or `source`, and return the summary."""
        self.write_notes(notes or {})
        return import_files([source or self.directory], self.journal_path, options=ImportOptions(**options)).summary

    def open_journal(self):
        return Journal.open(self.journal_path)

    def play_script(self, script):
        with self.open_journal() as journal:
            journal.play(script)

    def get_head(self):
        with self.open_journal() as journal:
            return journal.head

    def list_commands(self):
        """Return the active commands of the history, except `new` and `reveal`."""
        with self.open_journal() as journal:
            commands = [slot.command for slot in journal.load_history().iter_slots() if slot.stands]
        return [command for command in commands if command.verb not in ("new", "reveal")]

    def get_topics(self, for_players=False):
        with self.open_journal() as journal:
            return {topic["name"]: topic for topic in (journal.players_view() if for_players else journal).topics()}

    def get_player_text(self):
        """Return the players' log, topics and recap."""
        with self.open_journal() as journal:
            view = journal.players_view()
            return repr([list(view.log("all")), view.topics(), view.recap("all"), view.status()])
