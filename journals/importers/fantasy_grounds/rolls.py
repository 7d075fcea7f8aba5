"""Parse a Fantasy Grounds roll such as `d20+4 = 15`. The log does not record faces."""

import re

from campaign_journal.domain.dice.faces import FATE

from ..log import ImportedRoll, is_valid_face, make_face

_COLORED_DIE = re.compile(r"(?<![^-+ ])([0-9]*)[grp](?=[0-9])")  # Green, red or purple, in place of the d.
_ONE_DIE = re.compile(r"1?d([1-9][0-9]{0,5}|F)((?: ?[+-] ?[0-9]{1,9}){0,20})")
_ANY_DIE = re.compile(r"(?<![a-z])[dgrp](?:[0-9]|F|%)", re.I)
_DROPPED = re.compile(r"\s?\[DROPPED ([0-9]{1,6})\]")


def has_dice(roll: str) -> bool:
    """Return whether the text `roll` names a die. A fixed number, such as a DC, is logged in the same notation."""
    return bool(_ANY_DIE.search(roll))


def read_roll(roll: str, purpose: str) -> ImportedRoll:
    """Parse the text `roll`. For a single die, derive the face from the total and the modifier."""
    formula, _, total = (part.strip() for part in roll.rpartition("="))
    formula = _COLORED_DIE.sub(r"\1d", formula)
    if (die := _ONE_DIE.fullmatch(formula)) and re.fullmatch("-?[0-9]{1,12}", total):
        sides = FATE if die[1] == "F" else int(die[1])
        face = int(total) - sum(map(int, re.findall("[+-][0-9]+", die[2].replace(" ", ""))))
        if is_valid_face(sides, face):
            dropped = [make_face(sides, int(dropped_face), counted=False) for dropped_face in _DROPPED.findall(purpose)]
            return ImportedRoll(formula, ((sides, face), *dropped), total, _DROPPED.sub("", purpose))
    return ImportedRoll(formula, (), total, purpose)
