"""The commands that every ruleset includes."""

from ..command import Instruction
from .adjust import Adjust
from .adopt import Adopt
from .campaign import New, Rule, Session, Summary
from .corrections import Amend, Insert, Redo, Undo
from .expect import Expect
from .goods import Give, Split
from .notes import LoggedRoll, Note, Reveal, Roll
from .roster import Add, Away, Back, Die, Rename, Retire
from .sync_sheet import SyncSheet
from .topics import Quest, Topic
from .track import Track

SHARED_COMMANDS: tuple[type[Instruction], ...] = (
    *(New, Session, Summary, Rule, Adopt),
    *(Add, Away, Back, Retire, Die, Rename),
    *(Adjust, Give, Split, Track, Expect, SyncSheet),
    *(Roll, LoggedRoll, Note, Topic, Quest, Reveal),
    *(Undo, Redo, Amend, Insert),
)

__all__ = [
    "SHARED_COMMANDS",
    "Add",
    "Adjust",
    "Adopt",
    "Amend",
    "Away",
    "Back",
    "Die",
    "Expect",
    "Give",
    "Insert",
    "LoggedRoll",
    "New",
    "Note",
    "Quest",
    "Redo",
    "Rename",
    "Retire",
    "Reveal",
    "Roll",
    "Rule",
    "Session",
    "Split",
    "Summary",
    "SyncSheet",
    "Topic",
    "Track",
    "Undo",
]
