"""Headless browsers for tests. Each test process starts one of each kind, when a test first requests it."""

import os
import shutil
import subprocess
import warnings

import pytest
from support.waiting import TIMEOUT, wait_until

# The headless shell has no browser UI, so it opens a page in a quarter of the time.
CHROMIUM_EXECUTABLES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
FIND_LAYOUT_FAULTS = """() => {
  const faults = document.documentElement.scrollWidth > innerWidth ? ["scrolls sideways"] : [];
  for (const control of document.querySelectorAll("button, input, select, summary, nav a")) {
    const { width, height } = control.getBoundingClientRect();
    if (width && Math.min(width, height) < 43.5) faults.push(`too small to tap: ${control.outerHTML}`);
  }
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    for (const word of text.data.matchAll(/[A-Za-z]{2,14}/g)) {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      const lines = range.getClientRects().length;
      if (lines > 1) faults.push(`broken: ${word}`);
      if (lines && parseFloat(getComputedStyle(text.parentElement).fontSize) < 12) faults.push(`tiny: ${word}`);
    }
  }
  return faults;
}"""
"""A script that returns a page's layout faults: horizontal overflow, small tap targets, and split or tiny words."""


@pytest.fixture(scope="session")
def chromium():
    executable = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, CHROMIUM_EXECUTABLES)), None)
    if not executable:
        pytest.skip("there is no Chromium on PATH, and $CHROMIUM names none")
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    api.expect.set_options(timeout=TIMEOUT * 1000)
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=["--disable-gpu", *OFFLINE_FLAGS])
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium):
    """Yield `open_url(url, has_fake_clock=False, **options)`, which returns a page in a new browser context.

    With `has_fake_clock`, the page's timers fire only when the test advances `page.clock`. A script error fails the
    test.
    """
    contexts, errors = [], []

    def open_url(url, has_fake_clock=False, **options):
        contexts.append(chromium.new_context(**options))
        contexts[-1].set_default_timeout(TIMEOUT * 1000)
        if has_fake_clock:
            contexts[-1].clock.install(time=0)
            contexts[-1].clock.pause_at(TIMEOUT)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        return page

    yield open_url
    for context in contexts:
        context.close()
    assert not errors


class SeleniumPage:
    """A subset of Playwright's `Page` methods, implemented with Selenium.

    Playwright drives only its own builds of Firefox and WebKit.
    """

    def __init__(self, driver):
        self.driver = driver

    def goto(self, url, width=1280, height=720):
        if self.driver.capabilities.get("webSocketUrl"):  # Firefox's window has a minimum width.
            viewport = {"width": width, "height": height}
            self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=viewport)
        else:
            self.driver.set_window_size(width, height)
        self.driver.get("about:blank")
        self.driver.get(url)
        return self

    def evaluate(self, function, argument=None):
        return self.driver.execute_script(f"return ({function})(arguments[0])", argument)

    def wait_for_function(self, function, arg=None):
        wait_until(lambda: self.evaluate(function, arg))

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def press_enter(self, selector):
        from selenium.webdriver import Keys

        self.driver.find_element("css selector", selector).send_keys(Keys.ENTER)

    def fill(self, selector, text):
        field = self.driver.find_element("css selector", selector)
        field.clear()
        field.send_keys(text)

    def inner_text(self, selector):
        return self.evaluate("(selector) => document.querySelector(selector).innerText", selector)


@pytest.fixture(scope="session")
def firefox():
    executable = next(filter(None, map(shutil.which, ("firefox", "firefox-esr"))), None)
    geckodriver = os.environ.get("GECKODRIVER") or shutil.which("geckodriver")
    if not (executable and geckodriver):
        pytest.skip("Firefox needs to be on PATH, and geckodriver on PATH or in $GECKODRIVER")
    webdriver = pytest.importorskip("selenium.webdriver", reason="selenium is not installed")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = executable, True
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)) as driver:
        yield SeleniumPage(driver)


@pytest.fixture(scope="session")
def webkit():
    executable, xvfb = shutil.which("WebKitWebDriver"), shutil.which("Xvfb")
    if not (executable and xvfb):
        pytest.skip("WebKitWebDriver and Xvfb need to be on PATH")
    webdriver = pytest.importorskip("selenium.webdriver", reason="selenium is not installed")
    with subprocess.Popen([xvfb, "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as display:
        try:
            environment = os.environ | {"DISPLAY": f":{display.stdout.readline().strip()}"}
            service = webdriver.WebKitGTKService(executable, env=environment)
            with warnings.catch_warnings():  # Selenium's WebKitGTK driver passes an argument that Selenium deprecates.
                warnings.filterwarnings("ignore", "setting remote_server_addr", DeprecationWarning)
                driver = webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service)
            with driver:
                yield SeleniumPage(driver)
        finally:
            display.terminate()
