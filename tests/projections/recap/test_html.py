"""The HTML recap: its charts, its size, and its slider in a real browser."""

import pytest
from selectolax.lexbor import LexborHTMLParser
from support.browser import FIND_LAYOUT_FAULTS
from support.helpers import read_example_script

from campaign_journal.journals import Journal
from campaign_journal.projections.templating import build_card_rows
from campaign_journal.projections.views.log import build_log_entry
from campaign_journal.projections.views.sheets import build_sheets_view
from campaign_journal.projections.views.statistics import get_primary_die

READ_CARDS_JS = """() => [...document.querySelectorAll(".card:not([hidden])")].map((card) => [
  card.querySelector("h3").textContent,
  card.querySelector(".tags").textContent,
  Object.fromEntries([...card.querySelectorAll("dt")].map((dt) => [dt.textContent, dt.nextSibling.textContent])),
])"""
SET_SLIDER_JS = """(step) => {
  const slider = document.querySelector("input[type=range]");
  slider.value = step;
  slider.dispatchEvent(new Event("input"));
}"""
GET_TOP_JS = "(it) => document.querySelector(it).getBoundingClientRect().top"
GET_LEFT_EDGES_JS = """([selector, words]) => words.map((word) => {
  const texts = document.createTreeWalker(document.querySelector(selector), NodeFilter.SHOW_TEXT);
  while (texts.nextNode() && !texts.currentNode.data.includes(word));
  const range = new Range(), at = texts.currentNode.data.indexOf(word);
  range.setStart(texts.currentNode, at);
  range.setEnd(texts.currentNode, at + word.length);
  return range.getBoundingClientRect().left;
})"""
EDGE_CASE_SCRIPT = 'rename Tor "🎲</script>Tor"\nadjust Ash gear+🎲a,🎲b\nadjust Ash gear-🎲a\ntrack late'


@pytest.fixture(scope="module")
def journal():
    with Journal.draft(None, "murdham") as journal:
        journal.play(f"{read_example_script('murdham')}\n{EDGE_CASE_SCRIPT}")
        yield journal


@pytest.fixture
def open_recap(journal, open_page, tmp_path):
    def open_recap(session, **options):
        journal.write(journal.recap(session, "html"), tmp_path / "recap.html")
        return open_page((tmp_path / "recap.html").as_uri(), **options)

    return open_recap


@pytest.fixture(params=["chromium", "firefox"])
def open_in_browser(request, tmp_path):
    """Return a function that opens a journal's recap in each browser, by default at the width of a small phone."""

    def open_in_browser(journal, session="all", width=320):
        journal.write(journal.recap(session, "html"), tmp_path / "recap.html")
        url = (tmp_path / "recap.html").as_uri()
        if request.param == "firefox":
            return request.getfixturevalue("firefox").goto(url, width, 640)
        return request.getfixturevalue("open_page")(url, viewport={"width": width, "height": 640})

    return open_in_browser


def test_page_has_character_charts_and_dice_histogram(game):
    script = "add Tor hp=14 max_hp=14 coins=9\nsession\nadjust Tor hp-2d6 coins-6 --dice 4,4\nadjust Tor hp=max\n"
    script += "roll d6 --by Tor --dice 1\n" * 30
    page = LexborHTMLParser(game("freeform", script).journal.recap(format="html")[0])
    captions = [" ".join(caption.text(separator=" ").split()) for caption in page.css(".charts figcaption")]
    assert captions == ["hp 14 of 14 lowest 6", "coins 3 from 9"]
    assert [bar.text(separator=":") for bar in page.css(".bars div")][3] == "2:4"
    assert not page.css("[src], [href]")


def test_vital_chart_is_first_and_scaled_to_maximum(game):
    script = "add Vex a=1 b=2 c=3 d=4 hp=1 max_hp=5\nsession\nnote Quiet."
    chart = LexborHTMLParser(game("freeform", script).journal.recap(format="html")[0]).css_first(".charts figure")
    assert chart.css_first("figcaption").text().startswith("hp 1 of 5")
    # 1 of 5, in a chart of height 24 whose y axis points down.
    assert chart.css("path")[-1].attributes["d"] == "M0 19.2H100"


def test_chart_of_dead_character_ends_at_death(game):
    script = "add Tor str=9 agi=9 wit=9\nsession\nadjust Tor wit=0\nnote One.\nnote Two."
    charts = LexborHTMLParser(game("murdham", script).journal.recap(format="html")[0]).css_first(".charts")
    assert charts.css_first("h3").text() == "Tor † dead"
    assert charts.css("path")[1].attributes["d"].endswith("H50V24H100")


@pytest.mark.parametrize("session", [1, 2, "all"])
def test_histogram_uses_same_die_as_stats(game, session):
    rolls = "roll d20 --dice 20\n" * 2
    journal = game("freeform", f"session\n{rolls}session\n" + "roll d6\n" * 30).journal
    die = get_primary_die(journal.players_view().stats(session))
    assert f"each face of the {die} came up" in journal.recap(session, "html")[0]


def test_page_size_grows_linearly(game):
    def measure_page_size(entry_count):
        loot = "".join(f"adjust Mira gear+trinket{999 - n}\n" for n in range(entry_count))
        return len(game("murdham", f"add Mira str=9 agi=9 wit=9\n{loot}").journal.recap("all", "html")[0])

    small, middle, large = measure_page_size(150), measure_page_size(300), measure_page_size(450)
    assert large - middle < 1.1 * (middle - small)


def test_slider_shows_sheets_after_each_entry(journal, open_in_browser):
    wording = journal.wording
    state, slots = journal.players_view().walk_session("all")
    expected, entry_texts = [[]], [""]
    for slot in slots:
        entry_texts.append(build_log_entry(wording, state, slot)["lines"][0]["text"])
        character_sheets = build_sheets_view(wording, state)["characters"]
        expected.append(
            [
                [sheet["name"], " · ".join(wording.get_sheet_tags(sheet)), dict(build_card_rows(wording, sheet))]
                for sheet in character_sheets
            ]
        )
    page = open_in_browser(journal)
    steps = [*reversed(range(len(expected))), 40, 3, len(expected) - 1]
    actual = page.evaluate(f"(steps) => steps.map((step) => (({SET_SLIDER_JS})(step), ({READ_CARDS_JS})()))", steps)
    assert actual == [expected[step] for step in steps]

    page.click("#back")
    assert page.inner_text(".current p") == entry_texts[-2]
    assert page.inner_text(".changed").endswith("🎲b")
    page.click("#play")
    assert page.inner_text(".current p") == entry_texts[-1]


def test_page_supports_dark_phone_and_print(open_recap):
    page = open_recap(2, viewport={"width": 340, "height": 700}, color_scheme="dark")
    get_background_js = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    assert page.evaluate(get_background_js) == "rgb(25, 23, 21)"
    page.emulate_media(media="print")
    assert page.evaluate(get_background_js) == "rgb(255, 255, 255)"
    assert not page.is_visible("input[type=range]")


def test_page_is_readable_without_javascript(open_recap):
    page = open_recap(2, java_script_enabled=False)
    assert page.is_visible("blockquote") and page.is_visible(".card") and page.is_visible("svg")
    assert not page.is_visible("input[type=range]")
    page.click("#full-log summary")
    assert page.is_visible("#log li:last-child")


def test_session_navigation_updates_hash_and_slider(journal, open_in_browser):
    page = open_in_browser(journal)
    page.click('#contents li a[href="#session-3"]')
    assert page.evaluate("() => location.hash") == "#session-3"
    assert abs(page.evaluate(GET_TOP_JS, "#session-3")) < 1
    page.evaluate("""() => {
      const sessions = document.querySelector("select");
      sessions.value = 2;
      sessions.dispatchEvent(new Event("change"));
    }""")
    assert page.inner_text("output").startswith("Session 2 · ")
    assert "Session 2 begins" in page.inner_text(".current")


def test_slider_shows_sheet_time_without_moving_buttons(game, open_in_browser):
    script = "add Mira str=9 agi=9 wit=9\nadd Tor str=9 agi=9 wit=9\nwatch travel"
    page = open_in_browser(game("murdham", script).journal, width=1000)
    assert page.inner_text("output").endswith("Day 1, afternoon")
    page.evaluate("() => scrollTo(0, 1e6)")
    page.click("#back")
    top = page.evaluate(GET_TOP_JS, "#back")
    for step in (0, 2, 4):
        page.evaluate(SET_SLIDER_JS, step)
        assert page.evaluate(GET_TOP_JS, "#back") == top


def test_full_log_is_searchable(journal, open_in_browser):
    page = open_in_browser(journal)
    page.click("#full-log summary")
    assert "Mira joins" in page.inner_text("#log") and "nobody let go" in page.inner_text("#log")
    page.fill("#full-log input", "ELEVEN sexton")
    assert page.evaluate(
        """() => [...document.querySelectorAll("#log li:not([hidden]) .passage")].map((it) => it.innerText)"""
    ) == ["The sexton is still at the rope, and has been for eleven years."]


@pytest.mark.parametrize("rules", ["murdham", "sunder"])
def test_page_has_no_layout_faults_on_small_phone(game, open_in_browser, rules):
    page = open_in_browser(game(rules, read_example_script(rules).replace("\nnew ", "\n# ")).journal, 2)
    assert page.evaluate(FIND_LAYOUT_FAULTS) == []


def test_right_to_left_text_keeps_sentence_order(game, open_in_browser):
    script = 'add "\u2068ليلى\u2069" gold=9\nadd דוד\nadd علي\nnote --by דוד "שלום, 3 חברים!"\ngive ليلى דוד gold=4'
    page = open_in_browser(
        game("freeform", script.replace("give ", "give \u2068").replace("ليلى דוד", "ليلى\u2069 דוד")).journal,
        width=1200,
    )
    assert "\\u" not in page.inner_text("body")
    for selector, order in (
        (".byline", ["ليلى", "דוד", "علي"]),
        ("main blockquote", ["דוד", "!", "חברים", "שלום"]),
        ("#recent-entries li:nth-child(5) p", ["דוד", "!", "חברים", "שלום"]),
        ("main .facts li", ["ليلى", "gold", "9", "5"]),
    ):
        left_edges = page.evaluate(GET_LEFT_EDGES_JS, [selector, order])
        assert left_edges == sorted(left_edges), selector
