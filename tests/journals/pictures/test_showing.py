"""Where pictures are shown, and that players get only those of the entries that they see."""

import re
from base64 import b64decode, b64encode
from io import BytesIO
from random import Random

import pytest
from PIL import Image
from support.pictures import LOCATION, attach_image, make_image, make_photograph

from campaign_journal.journals import JournalError, Refusal
from campaign_journal.journals.pictures.files import parse_picture


def read_files(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*") if path.is_file()
    }


def test_html_recap_embeds_each_picture(game):
    journal = game("freeform").journal
    attach_image(journal, "note Map", "red")
    attach_image(journal, "topic Aldith", "blue")
    [html] = journal.recap(format="html")
    assert [html.count(b64encode(make_image(color)).decode()) for color in ("red", "blue")] == [1, 1]


def test_html_recap_scales_down_large_picture(game):
    journal, data = game("freeform").journal, BytesIO()
    Image.frombytes("L", (3200, 120), Random(1).randbytes(3200 * 120)).save(data, "PNG")
    journal.attach("note Map", data.getvalue())
    [encoded] = re.findall(r"data:image/webp;base64,([^\"]+)", journal.recap(format="html")[0])
    assert Image.open(BytesIO(b64decode(encoded))).size == (1600, 60)


@pytest.mark.parametrize("recap_format", ["md", "text", "discord"])
def test_text_recap_mentions_picture(game, recap_format):
    journal = game("freeform").journal
    attach_image(journal, "note", "red")
    assert "(1 picture attached)" in journal.recap(format=recap_format)[0]


@pytest.mark.parametrize("publication_format", ["site", "obsidian"])
def test_publication_shows_picture_on_session_and_topic_pages(game, tmp_path, publication_format):
    journal = game("freeform", "session One").journal
    journal.attach("topic Aldith", make_photograph("JPEG"))
    journal.attach("note A map of [[Oakby]].", make_image())
    journal.publish(tmp_path, publication_format)
    files = {name.lower(): data for name, data in read_files(tmp_path).items()}
    for topic, entry in zip(("aldith", "oakby"), [*journal.log()][-2:], strict=True):
        [picture_id] = entry["pictures"]
        pages = [name for name in files if name.endswith((".md", ".html")) and picture_id.encode() in files[name]]
        assert sorted(re.match(r"\w+/\w+", name)[0] for name in pages) == ["sessions/session", f"topics/{topic}"]
        assert files[f"pictures/{picture_id}"] == journal.load_picture(picture_id)
    assert not any(LOCATION in data for data in files.values())


def test_players_copy_removes_secret_and_withdrawn_pictures(game, tmp_path):
    journal = game("freeform").journal
    attach_image(journal, "note --secret Map", "red")
    attach_image(journal, "note Mistake", "blue")
    journal.publish(tmp_path, gm=True)
    assert len([*tmp_path.glob("pictures/*")]) == 2
    journal.run("undo 3")
    journal.publish(tmp_path)
    assert not [*tmp_path.glob("pictures/*")]


def test_edited_secret_picture_blocks_players_copy(game, tmp_path):
    journal = game("freeform").journal
    picture_id = attach_image(journal, "note --secret Map", "red")
    journal.publish(tmp_path, gm=True)
    (tmp_path / "pictures" / picture_id).write_bytes(make_image("pink"))
    with pytest.raises(Refusal, match="may hold secrets"):
        journal.publish(tmp_path)


def try_load_picture(reader, picture_id):
    try:
        return reader.load_picture(picture_id)
    except Refusal as error:
        return str(error)


@pytest.mark.parametrize(
    ("line", "script"),
    [
        ("note --secret Map", ""),
        ("note %%Map%%", ""),
        ("topic Aldith --secret", ""),
        ("topic Aldith %%Spy%%", ""),
        ("topic Aldith --public %%Spy%%", ""),
        ("topic Aldith Old", "amend 5 -- topic Aldith %%Old%% --attach {id}"),
        ("topic Cult More", ""),  # It inherits the secrecy of the topic.
        ("note Map", "undo 5"),
        ("topic Aldith Old", "amend 5 -- topic Aldith Old"),
        ("note Map", "amend 5 -- note --secret Map --attach {id}"),
        ("note --secret Map", "reveal 5\nundo 6"),
        ("note --secret Map", "amend 5 -- note Map\nreveal 5"),
        ("note --secret Map", "amend 5 -- note Other --attach {id}\nundo 6\nundo 5\nredo"),
        ("note --secret Map", "insert 4 -- note --secret Early --attach {id}"),
        ("note Map", "note Filler\n" * 100 + "undo 5"),  # Its block has cached summaries.
    ],
    ids=lambda value: value[-40:],
)
def test_players_cannot_distinguish_journals_that_differ_in_hidden_picture(game, tmp_path, line, script):
    picture_ids, results = [parse_picture(make_image(color)).id for color in ("red", "blue")], []
    for color in ("red", "blue"):
        journal = game("freeform", "add Mira\ntopic Cult --secret Hidden\ntopic Aldith Reeve").journal
        journal.play(script.format(id=attach_image(journal, line, color)))
        journal.publish(tmp_path / color / "site")
        journal.publish(tmp_path / color / "vault", "obsidian")
        view, seat = journal.players_view(), journal.seat("Mira")
        results.append(
            [
                [try_load_picture(reader, picture_id) for reader in (view, seat) for picture_id in picture_ids],
                [seat.answer(f"note Mine --attach {picture_id}") for picture_id in picture_ids],
                [[*view.log("all")], view.topics(), view.about("Aldith"), view.recap("all", "html")],
                read_files(tmp_path / color),
            ]
        )
    assert results[0] == results[1]


def test_reveal_gives_players_the_picture(game):
    journal = game("freeform").journal
    picture_id = attach_image(journal, "note --secret Map", "red")
    with pytest.raises(JournalError, match="no such picture"):
        journal.players_view().load_picture(picture_id)
    journal.run("reveal 2")
    assert journal.players_view().load_picture(picture_id) == make_image("red")
