"""Reading the table page's HTML, and operating the page in a browser."""

import re

from selectolax.lexbor import LexborHTMLParser
from support.waiting import wait_until

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


def parse_html(markup):
    """Parse `markup`, including the content of its `<template>` elements."""
    return LexborHTMLParser(re.sub("</?template[^>]*>", "", markup))


def select_texts(markup, selector):
    """Return the whitespace-normalized text of each element of `markup` that matches `selector`."""
    return [" ".join(node.text().split()) for node in parse_html(markup).css(selector)]


def wait_until_idle(page):
    """Wait until `page` shows a campaign and has no submission in progress, during which it would ignore clicks.

    The log is no evidence of that, since a live update can arrive before the response to the submission.
    """
    page.wait_for_function("() => document.querySelector('[data-role]') && !document.querySelector('[aria-busy=true]')")


def wait_for_dialog_depth(page, depth):
    """Wait until the browser's history has `depth` entries for the dialog. Their update is asynchronous."""
    page.wait_for_function("(depth) => history.state.depth === depth", arg=depth)


def click_button(page, name):
    wait_until_idle(page)
    page.get_by_role("button", name=name, exact=True).click()


def get_command_box(page):
    return page.get_by_label("Command", exact=True)


def submit_line(page, line):
    """Send `line` from the command box, and wait for the response."""
    wait_until_idle(page)
    get_command_box(page).fill(line)
    page.keyboard.press("Enter")
    wait_until_idle(page)


def hold_next_request(page, path):
    """Intercept the next request to page route `path`. Return a function that waits for it and returns its `Route`."""
    routes = []
    page.route(f"**/page/{path}", lambda route: routes.append(route), times=1)
    # Playwright calls the handler only during another of its calls.
    return lambda: wait_until(lambda: page.evaluate("true") and routes)[0]


def record_requests(page):
    """Return a list to which the URL of each later request of `page` is appended."""
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    return urls


def find_accessibility_violations(page, context=None):
    """Return the rule id and HTML of each element of `page`, within selector `context`, that fails an axe check."""
    from axe_playwright_python.sync_playwright import Axe

    violations = Axe().run(page, context).response["violations"]
    return [(violation["id"], node["html"]) for violation in violations for node in violation["nodes"]]
