import asyncio
import json
import shutil
import threading

import discord
import pytest
from support.discord import SETUP_CODE, SimulatedServer, run_async, simulate_discord, start_server
from support.waiting import TIMEOUT

from campaign_journal.cli.app import run_program
from campaign_journal.journals import Journal, restore
from campaign_journal.server.discord import create_bot, limits
from campaign_journal.server.discord.replies import Author, execute_line

PARTY_5E = """
add Vex class=warlock level=5 dex=16 con=14 hp=30 gp=9 skills=stealth
add Grom class=barbarian level=5 str=16 hp=50
"""
PARTY_MURDHAM = "add Mira str=9 agi=7 wit=8 fishing_kits=1 waterskins=2 camping_kits=2\nadd Tor str=9 agi=7 wit=8"


@pytest.fixture
def create_journal(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(limits, "AUTOCOMPLETE_TIMEOUT", TIMEOUT)
    journals = []

    def create_with_script(rules, script):
        path = tmp_path / f"campaign-{len(journals)}.db"
        journals.append(Journal.create(path, "Test", rules, user=path.stem))
        journals[-1].play(script)
        return journals[-1]

    yield create_with_script
    for journal in journals:
        journal.close()


def get_value(journal, name, field):
    return journal.sheet(name)["characters"][0][field]


@run_async
async def test_setup_code_makes_one_gm_across_restarts(create_journal):
    journal = create_journal("freeform", "add Vex hp=9")
    async with simulate_discord(create_bot(journal, SETUP_CODE)) as env:
        server = SimulatedServer(env)
        assert "/setup" in (await server.do(server.gm, "status")).content
        assert "wrong" in (await server.slash(server.ann, "setup", code="guess")).content
        assert "You are the GM" in (await server.slash(server.gm, "setup", code=SETUP_CODE)).content
        await env.restart_bot(create_bot(journal, SETUP_CODE))
        assert "has been used" in (await server.slash(server.ann, "setup", code=SETUP_CODE)).content
        assert "Only the GM" in (await server.slash(server.ann, "seat", user=server.ann, character="Vex")).content
        assert "only read" in (await server.do(server.ann, "adjust Vex hp-1")).content
        assert "hp 9 → 8" in (await server.do(server.gm, "adjust Vex hp-1")).content


@run_async
async def test_seat_survives_restart_and_rename_outside_exports(create_journal):
    journal = create_journal("freeform", "add Vex hp=9")
    async with start_server(journal, ann="Vex") as server:
        journal.run("rename Vex Nyx")
        await server.env.restart_bot(create_bot(journal, "another"))
        await server.do(server.ann, "adjust hp-2")
        assert get_value(journal, "Nyx", "hp") == 7
        assert str(server.ann.id) not in "".join(journal.export("jsonl"))


@run_async
async def test_seat_does_not_pass_to_character_added_after_restore(create_journal, tmp_path):
    journal = create_journal("freeform", "")
    journal.backup(tmp_path / "backup.db")
    journal.run("add Vex hp=9")
    async with start_server(journal, ann="Vex") as server:
        restore(tmp_path / "backup.db", tmp_path / "campaign-0.db")
        journal.run("add Oda hp=9")
        assert "only read" in (await server.do(server.ann, "adjust hp-2")).content
        assert "restored" in "".join(await server.read_channel())


@run_async
async def test_5e_evening_is_played_and_corrected(create_journal):
    journal = create_journal("5e", PARTY_5E)
    async with start_server(journal, ann="Vex", bob="Grom") as server:
        await server.slash(server.gm, "session", title="The Salt Stair")
        await server.do(server.ann, "check stealth --dice 9")
        await server.do(server.bob, "1d20+5 adv")
        await server.slash(server.ann, "cast", level=3, spell="hunger of Hadar", concentration=True)
        await server.slash(server.gm, "damage", who="Vex, Grom", amount="2d6", half="Grom", dice="5,5")
        damage_entry = journal.head
        await server.slash(server.ann, "give", to="Grom", goods="gp=4")
        await server.slash(server.bob, "note", text="--secret doors, -- everywhere")
        preview = await server.do(server.gm, f"amend {damage_entry} --dice 6,6")
        assert preview.ephemeral and get_value(journal, "Vex", "hp") == 20
        for _ in range(2):
            await server.click(server.gm, preview, "Confirm")
        assert [get_value(journal, name, "hp") for name in ("Vex", "Grom")] == [18, 44]
        assert (journal.head, get_value(journal, "Vex", "concentration")) == (damage_entry + 3, "hunger of Hadar")
        *_, note, correction = await server.read_channel()
        assert "--secret doors, -- everywhere" in note
        assert all(text in correction for text in ("was:", "now:", "Net change:", "20 → 18"))

        [sheet] = (await server.slash(server.ann, "sheet")).embeds
        assert sheet.title == "Vex" and any("18/30" in field.value for field in sheet.fields)
        [history] = (await server.slash(server.ann, "why", field="hp")).embeds
        assert "18" in history.title
        recap = await server.slash(server.gm, "recap", share=True)
        assert "The Salt Stair" in recap.embeds[0].description and not recap.ephemeral
        assert [attachment.filename for attachment in recap.attachments] == ["recap.html"]


@run_async
async def test_murdham_seats_share_rest_that_follows_correction(create_journal):
    journal = create_journal("murdham", PARTY_MURDHAM)
    async with start_server(journal, ann="Mira", bob="Tor") as server:
        await server.slash(server.ann, "forage", dice="3")
        await server.slash(server.bob, "watch", activity="explore")
        for member in (server.bob, server.ann):
            await server.slash(member, "rest")
        assert get_value(journal, "Tor", "str") == 9
        await server.click(server.gm, await server.do(server.gm, "amend 4 --dice 4"), "Confirm")
        assert get_value(journal, "Tor", "str") == 8


@run_async
async def test_confirm_records_previewed_dice_or_nothing(create_journal):
    journal = create_journal("freeform", "note a\nnote b")
    async with start_server(journal) as server:
        preview = await server.do(server.gm, "insert 2 -- roll d1000000")
        await server.click(server.gm, preview, "Confirm")
        assert str(journal.load_history().get_slot(4).dice[0].face) in preview.content.replace(",", "")
        preview = await server.do(server.gm, "undo 2")
        journal.run("note c")
        assert "moved on" in (await server.click(server.gm, preview, "Confirm")).content
        await server.env.restart_bot(create_bot(journal, "another"))
        assert "expired" in (await server.click(server.gm, preview, "Confirm")).content
        assert journal.head == 5


@run_async
async def test_undo_button_takes_back_only_its_own_entry(create_journal):
    journal = create_journal("freeform", "add Vex hp=9 gold=9")
    async with start_server(journal, ann="Vex") as server:
        first, second = [await server.do(server.ann, line) for line in ("adjust hp-1", "adjust hp-2")]
        assert "no longer your last" in (await server.click(server.ann, first, "Undo")).content
        await server.env.restart_bot(create_bot(journal, "another"))
        await server.click(server.ann, second, "Undo")
        await server.click(server.gm, await server.do(server.gm, "adjust Vex gold-5"), "Undo")
        assert (get_value(journal, "Vex", "hp"), get_value(journal, "Vex", "gold")) == (8, 9)
        assert not (await server.do(server.ann, "status")).components


@run_async
async def test_entries_are_announced_once_in_order_after_failure_and_restart(create_journal):
    journal = create_journal("freeform", "note old")
    expected = [f"entry-{number}-{'x' * 60}" for number in range(130)]
    async with start_server(journal) as server:
        journal.play(f"note {text}" for text in expected[:60])
        server.env.inject_error("POST", "/channels/*/messages", status=403, code=50013)
        assert await server.read_channel() == []
        await server.do(server.gm, f"note {expected[60]}")
        journal.play(f"note {text}" for text in expected[61:])
        await server.env.restart_bot(create_bot(journal, "another"))
        messages = await server.read_channel()
    assert [word for word in " ".join(messages).replace("`", " ").split() if word.startswith("entry-")] == expected
    assert len(messages) < 10 and "old" not in "".join(messages)


@run_async
async def test_text_pings_no_one(create_journal):
    journal = create_journal("freeform", 'add "@everyone" hp=1')
    async with start_server(journal, ann="@everyone") as server:
        await server.do(server.ann, f"note @here <@{server.gm.id}> ``` [[Bell]] [x](https://example.org)")
        await server.slash(server.ann, "sheet", share=True)
        [topic] = (await server.slash(server.ann, "about", name="Bell", share=True)).embeds
        visible = json.dumps([await server.read_channel(), topic.to_dict()], ensure_ascii=False)
        assert not any(text in visible for text in ("@everyone", "@here", "<@"))
        assert " [x](" not in topic.description
        assert not any(message.mentions or message.mention_everyone for message in server.channel.history())


@run_async
async def test_autocomplete_offers_seat_its_own_values(create_journal):
    async with start_server(create_journal("5e", PARTY_5E), ann="Vex") as server:
        assert await server.suggest(server.ann, "do", "line", "check ste") == ["check ste", "check stealth"]
        assert await server.suggest(server.ann, "check", "who", "") == ["Vex"]
        assert "gp" in await server.suggest(server.ann, "adjust", "changes", "g")
        assert await server.suggest(server.spectator, "check", "who", "") == []


@pytest.mark.parametrize("rules", ["cairn", "mausritter", "sunder"])
@run_async
async def test_game_verbs_become_slash_commands(create_journal, rules):
    journal = create_journal("freeform", "") if rules != "sunder" else create_journal(rules, "")
    async with start_server(journal) as server:
        if rules != "sunder":
            journal.adopt(rules)
        await server.read_channel()
        commands = server.gm.available_commands(server.channel)
    assert {verb.verb for verb in journal.ruleset.own_commands} < set(commands)


@run_async
async def test_interaction_is_acknowledged_while_journal_is_locked(create_journal):
    journal = create_journal("freeform", "")
    is_locked, is_acknowledged = threading.Event(), threading.Event()

    def hold_lock():
        with journal.write_batch():
            is_locked.set()
            is_acknowledged.wait(TIMEOUT)

    async with start_server(journal) as server:
        request_count, holder = len(server.env.http_requests), threading.Thread(target=hold_lock)
        holder.start()
        is_locked.wait()
        reply = asyncio.create_task(server.do(server.gm, "note waited"))
        while not any("callback" in request.path for request in server.env.http_requests[request_count:]):
            await asyncio.sleep(0)
        assert holder.is_alive()
        is_acknowledged.set()
        assert "waited" in (await reply).content


SECRET_LINES = [
    "note --secret The [[Reeve]] lies.",
    "track doom --shared --secret --max 6",
    "adjust party doom+1",
    "check Vex perception --secret",
    "quest Betrayal --secret",
]


async def record_spectator_view(journal, secret_lines):
    """Play one evening with `secret_lines` between its public lines, and return all that a spectator gets."""
    public_lines = ["session One", "note The [[Bell]] rings.", "damage Vex 3", "pass 10m", "heal Vex 1"]
    async with start_server(journal, ann="Vex") as server:
        for index, line in enumerate(public_lines):
            for secret_line in secret_lines[index : index + 1]:
                assert (await server.do(server.gm, secret_line)).components
            await server.do(server.gm, line)
        await server.click(server.gm, await server.do(server.gm, f"amend {journal.head} -- heal Vex 2"), "Confirm")
        for secret_line in secret_lines[:1]:
            await server.click(server.gm, await server.do(server.gm, secret_line), "Undo")
        spectator, view = server.spectator, []
        for member, share in ((spectator, False), (server.gm, True)):
            for command, options in [
                *(("about", {"name": name}) for name in ("Reeve", "Bell", "Betrayal")),
                *(("why", {"character": "Vex", "field": field}) for field in ("hp", "doom")),
                ("sheet", {}),
                ("recap", {}),
            ]:
                reply = await server.slash(member, command, share=share, **options)
                sizes = [attachment.size for attachment in reply.attachments]
                view.append((reply.content, [embed.to_dict() for embed in reply.embeds], sizes))
        view += [(await server.do(spectator, line)).content for line in ("status", "log", "stats", "topics", "audit")]
        view += [await server.suggest(spectator, "do", "line", text) for text in ("about ", "why Vex d", "search [[")]
        view += [await server.suggest(spectator, "about", "name", ""), spectator.available_commands(server.channel)]
        return [*view, await server.read_channel()]


@run_async
async def test_spectator_view_is_same_with_and_without_secrets(create_journal):
    with_secrets = await record_spectator_view(create_journal("5e", PARTY_5E), SECRET_LINES)
    assert with_secrets == await record_spectator_view(create_journal("5e", PARTY_5E), [])
    assert "Bell" in str(with_secrets)


def test_bot_command_without_token_names_variable(shell):
    shell("new", "Test", "--rules", "freeform")
    assert "CAMPAIGN_DISCORD_TOKEN" in shell("bot", code=2)


def test_repeated_interaction_writes_once(create_journal):
    journal = create_journal("freeform", "add Vex hp=9")
    replies = [execute_line(Author(journal.seat("Vex"), "ann", "1841"), "adjust hp-1") for _ in range(2)]
    assert get_value(journal, "Vex", "hp") == 8
    assert "recorded before" in replies[1].text


def test_bot_command_serves_each_campaign_of_directory(create_journal, tmp_path, monkeypatch, capsys):
    journals = [create_journal("freeform", f"add {name}") for name in ("Vex", "Oda")]
    (tmp_path / "damaged.db").write_text("not a journal")
    statuses = []

    @run_async
    async def run_in_simulator(bot, token, **options):
        async with simulate_discord(bot) as env:
            output = capsys.readouterr()
            assert token not in output.out and "damaged is not served" in output.err
            printed, server = json.loads(output.out), SimulatedServer(env)
            assert "permissions=3072" in printed["invitation"]
            for name, code in printed["setup_codes"].items():
                server.channel = server.guild.create_text_channel(name)
                await server.slash(server.gm, "setup", code=code)
                statuses.append((await server.do(server.gm, "status")).content)

    monkeypatch.setenv("CAMPAIGN_DISCORD_TOKEN", "very-secret")
    monkeypatch.setattr(discord.Client, "run", run_in_simulator)
    assert run_program(["-j", str(tmp_path), "--json", "bot"]) == 0
    assert len(statuses) == len(journals) and "Vex" in statuses[0] and "Oda" in statuses[1]


@run_async
async def test_failed_share_does_not_post_secret_name(create_journal):
    async with start_server(create_journal("freeform", "topic Lich --secret Wakes.")) as server:
        reply = await server.slash(server.gm, "about", name="Lich", share=True)
        assert "Lich" in reply.content
        assert await server.read_channel() == []


@run_async
async def test_entry_is_announced_once_while_settings_cannot_be_saved(create_journal, tmp_path):
    journal = create_journal("freeform", "")
    async with start_server(journal) as server:
        shutil.rmtree(tmp_path / "state")
        (tmp_path / "state").touch()
        for text in ("first", "second"):
            journal.run(f"note {text}")
            messages = await server.read_channel()
    assert [" ".join(messages).count(text) for text in ("first", "second")] == [1, 1]


@run_async
async def test_undo_by_seat_has_no_undo_button(create_journal):
    async with start_server(create_journal("freeform", "add Vex hp=9"), ann="Vex") as server:
        await server.do(server.ann, "adjust hp-1")
        assert not (await server.slash(server.ann, "undo")).components


@run_async
async def test_slash_commands_are_registered_after_outage(create_journal):
    journal = create_journal("freeform", "")
    async with start_server(journal) as server:
        server.env.inject_error("PUT", "*/commands", status=503)
        journal.adopt("cairn")
        await server.read_channel()
        await server.read_channel()
        assert "save" in server.gm.available_commands(server.channel)


def test_bot_command_serves_neither_of_two_copies(create_journal, tmp_path, monkeypatch, capsys):
    create_journal("freeform", "").backup(tmp_path / "backup.db")
    monkeypatch.setenv("CAMPAIGN_DISCORD_TOKEN", "very-secret")
    monkeypatch.setattr(discord.Client, "run", lambda *args, **options: None)
    assert run_program(["-j", str(tmp_path), "bot"]) == 2
    assert "backup and campaign-0 are copies" in capsys.readouterr().err
