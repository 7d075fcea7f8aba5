"""No secret text, title or alias of a note reaches the players."""

import random

import pytest
from support.vaults import PUBLIC

LINKS = [
    "[[{path}|label]]",
    "[[{name}#Heading|label]]",
    "[[{alias}|label]]",
    r"[[{name}\|label]]",
    "![[{name}]]",
    "![[{name}.png]]",
    "[label]({path}.md)",
    '[label](<{path}.md> "{name}")',
    "[![label]({name}.png)]({path}.md)",
    "[label](obsidian://open?file={name})",
    '<a href="{path}.md">label</a>',
    "\n\n[label]: {path}.md\n\n",
]
GM_TEXTS = [
    "%%{0}%%",
    "%%^Campaign:none%%\n\n{0}\n\n%%^End%%",
    "%% a %% {0} %% b",
    "\n```dataview\n%%\n```\n{0}",
    "<!-- {0} -->",
    "\n\n> [!secret]- {0}\n> {0}\n{0}\n\n",
    "\n```dataviewjs\n{0}\n```\n",
    "<% {0} %>",
]
SECRET_PROPERTIES = ["", "publish: false\n", "public: true\npublish: no\n", "public: true\nimage: ![[x]]\n"]


def generate_notes(rng, version):
    """Return random notes in which every word that players must not see contains "hush"."""
    notes = {}
    for index in range(4):
        name = f"Session {index + 1} - hush{index}" if index % 2 else f"hush{index}"
        properties = f"{rng.choice(SECRET_PROPERTIES)}alias: hushalias{index}\n"
        notes[f"hushdir/{name}"] = f"---\n{properties}---\n# hush\nhush {version} [[Open0]] [[hushlink]]"
    notes["hushdir/Open0"] = f"---\naliases: [hushtwin]\ntype: hushkind\n---\nhush {version}"
    for name in ("Open0", "Shared/Open1", "Session 1 - Open", "Session 5"):
        links = [rng.choice(LINKS).format(path="hushdir/hush0", name="hush0", alias="hushalias0") for _ in range(3)]
        gm_text = rng.choice(GM_TEXTS).format(f"hush {version} [[hushlink]]")
        properties = f"plan: hush\n{'public: true\n' * ('/' not in name)}"
        notes[name] = f"---\n{properties}---\nvisible{version} {' '.join(links)} {gm_text}"
    return notes


@pytest.mark.parametrize("seed", range(12))
def test_players_see_no_secret_by_any_route(vault, tmp_path, seed):
    rng = random.Random(seed)
    for version in range(3):
        vault.import_notes(generate_notes(rng, version), public=rng.choice([[], ["Shared"]]))
        text = vault.get_player_text()
        assert f"visible{version}" in text
        assert "hush" not in text.lower()
    with vault.open_journal() as journal:
        assert not list(journal.players_view().search("hush"))
        assert list(journal.search("hush"))
        for format in ("site", "obsidian"):
            journal.publish(tmp_path / format, format)
            for path in filter(lambda path: path.is_file(), (tmp_path / format).rglob("*")):
                assert "hush" not in f"{path.name} {path.read_text('utf-8')}".lower()


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a %%x%% y %%z%% b", "a  b"), ("a %%x%% y %%z b", "a"), ("a\n%%\nx\n%%\nb", "a\nb")],
)
def test_text_between_first_and_last_comment_mark_is_secret(vault, text, expected):
    vault.import_notes({"A": PUBLIC + text})
    assert vault.get_topics(for_players=True)["A"]["description"] == expected


def test_reveal_of_note_keeps_comments_secret(vault):
    vault.import_notes({"A": "A reeve. %%traitor%%"})
    vault.play_script("reveal 2")
    assert "A reeve." in vault.get_player_text()
    assert "traitor" not in vault.get_player_text()


def test_single_secret_note_does_not_name_journal(vault):
    vault.import_notes({"The traitor": "text"}, source=vault.directory / "The traitor.md")
    assert "traitor" not in vault.get_player_text()


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("handouts", ["A", "B"]), ("Handouts/*", ["A"]), ("Handouts\\**", ["A", "B"]), ("**/B.md", ["B"]), ("*", ["C"])],
)
def test_public_option_selects_notes(vault, pattern, expected):
    notes = dict.fromkeys(["Handouts/A", "Handouts/Later/B", "C"], "text")
    vault.import_notes({**notes, "Handouts/D": "---\npublish: false\n---\n"}, public=[pattern])
    assert list(vault.get_topics(for_players=True)) == expected
