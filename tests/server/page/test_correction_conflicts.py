"""Resolving a conflict in the page's correction dialog."""

SCRIPT = """new Shop --rules freeform
track gold --spent
add Vex gold=60
add Oda
adjust Vex gold-10
give Vex Oda gold=50
"""


def test_dialog_keeps_conflicting_entry_as_played(serve, open_page, expect):
    server = serve(SCRIPT)
    gm = open_page(server.get_link("gm"))
    gm.click("[aria-label='Amend entry 5']")
    gm.get_by_label("Amount or item").first.fill("50")
    expect(gm.locator("#preview")).to_contain_text("Entry 6 (give) would no longer work")
    gm.check("[name=_keep]")
    expect(gm.locator("#preview")).to_contain_text("Kept as played")
    gm.click("dialog .primary")
    expect(gm.locator("#status")).to_contain_text("Vex owes 40 gold")
