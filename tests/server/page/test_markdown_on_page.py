"""The table page renders notes as Markdown, and shows their secret parts only to the GM."""

SCRIPT = 'new Test --rules freeform\nnote "# Mill\\n\\n- **wheel** %% HIDDEN %%"'


def test_log_renders_note_blocks(serve):
    html = serve(SCRIPT).gm.get("table").text
    assert '<h3>Mill</h3><ul><li><strong>wheel</strong> <span class="secret-part">' in html


def test_player_page_omits_secret_part_after_correction(serve):
    server = serve(SCRIPT)
    server.journal.run('amend 2 -- note "A **gate** %% HIDDEN too %%"')
    html = server.player.get("table").text
    assert "<strong>gate</strong>" in html
    assert "HIDDEN" not in html
