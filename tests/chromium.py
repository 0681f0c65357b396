"""Real Chromium, for the pages. A folder's conftest.py imports the `browser` fixture."""

import os
import shutil

import pytest

from seglab import tools

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1600,1000"
)
PATIENCE = 120


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, address):
        self.errors()
        self.driver.get(address)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def click(self, selector):
        self.find(selector).click()

    def point_at(self, selector):
        from selenium.webdriver import ActionChains

        ActionChains(self.driver).move_to_element(self.find(selector)).perform()

    def each(self, selector, expression="element.textContent"):
        """Read in one step, as a live page may redraw between two."""
        script = f"return [...document.querySelectorAll(arguments[0])].map((element) => {expression})"
        return self.driver.execute_script(script, selector)

    def text(self, selector):
        return "".join(self.each(selector))

    def rows(self, table):
        return self.each(f"{table} tbody tr", "[...element.cells].map((cell) => cell.textContent)")

    def choose(self, selector, text):
        from selenium.webdriver.support.select import Select

        Select(self.find(selector)).select_by_visible_text(text)

    def until(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.driver, PATIENCE, 0.1).until(lambda _: condition())

    def errors(self):
        """What the console has complained of since the last call: exceptions, and breaches of the page's policy."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver", reason="the browser tests need selenium")
    chromium, chromedriver = tools.find("chromium"), shutil.which("chromedriver")
    if not chromium or not chromedriver:
        pytest.skip("the browser tests need Debian's chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = str(chromium)
    options.arguments.extend(FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0))
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(chromedriver)) as driver:
        yield Browser(driver)
