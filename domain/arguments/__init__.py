"""The argument types with which the fields of a command are annotated. `ArgumentType` defines their interface."""

from .base import (
    ArgumentType,
    Choice,
    CommandLine,
    Flag,
    GameName,
    Items,
    Label,
    Number,
    NumberOrRange,
    QuestTitle,
    Text,
    TopicName,
)
from .changes import ALL, Changes, Goods, ReplacementChanges
from .characters import ChoicesByCharacter, ChoicesByName, CountsByName, Name, Names, NamesOrParty, Targets
from .dice import DiceByEntry, LoggedFace, LoggedFaces, PhysicalDice

__all__ = [
    "ALL",
    "ArgumentType",
    "Changes",
    "Choice",
    "ChoicesByCharacter",
    "ChoicesByName",
    "CommandLine",
    "CountsByName",
    "DiceByEntry",
    "Flag",
    "GameName",
    "Goods",
    "Items",
    "Label",
    "LoggedFace",
    "LoggedFaces",
    "Name",
    "Names",
    "NamesOrParty",
    "Number",
    "NumberOrRange",
    "PhysicalDice",
    "QuestTitle",
    "ReplacementChanges",
    "Targets",
    "Text",
    "TopicName",
]
