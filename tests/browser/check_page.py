"""Drives an HTML report in headless Chromium: check_page.py CHECK FILE [SCREENSHOT_FOLDER]."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By


class Page:
    def __init__(self, browser, screenshots):
        self.browser = browser
        self.screenshots = screenshots

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector, text=""):
        return next(each for each in self.all(selector) if text in each.get_attribute("textContent"))

    def shown(self, selector):
        return self.one(selector).text

    def click(self, element):
        ActionChains(self.browser).move_to_element(element).click().perform()

    def search(self, text):
        box = self.one("#search")
        box.send_keys(Keys.CONTROL, "a")
        box.send_keys(text or Keys.BACKSPACE)

    def capture(self, name):
        if self.screenshots:
            self.browser.save_screenshot(f"{self.screenshots}/{name}.png")


def bank(page):
    assert "deadlock between 2 threads" in page.shown("#cards")
    teller = page.one(".node", "teller")
    page.click(teller)
    assert "Deposit()" in page.shown("#details") and "OpenLedger()" in page.shown("#details")
    page.capture("light")
    page.click(page.one(".edge text", "OpenAudit"))
    marked = [line.text for line in page.all("#details mark") if line.text]
    assert len(marked) == 1 and "audit_mu" in marked[0], marked
    assert "teller" not in page.shown("#details")

    before = teller.rect
    ActionChains(page.browser).drag_and_drop_by_offset(page.one("svg"), 60, 30).perform()
    assert round(teller.rect["x"] - before["x"]) == 60 and "OpenAudit" in page.shown("#details")
    ActionChains(page.browser).scroll_from_origin(ScrollOrigin.from_element(teller), 0, -100).perform()
    page.one("#zoom-in").click()
    assert teller.rect["width"] > 1.4 * before["width"]
    page.one("#fit").click()
    assert abs(teller.rect["x"] - before["x"]) < 1 and abs(teller.rect["width"] - before["width"]) < 1

    page.search("AUDIT_MU")
    assert page.shown("#matches") == "1 of 1 match" and "unmatched" in teller.get_attribute("class")
    assert "unmatched" not in page.one(".node", "audit_mu").get_attribute("class")
    page.search("no such thing")
    assert page.shown("#cards") == ""
    page.search("")

    colours = lambda: [page.one("body").value_of_css_property("background-color"),
                       page.one(".node text").value_of_css_property("fill")]
    light = colours()
    page.one("#theme").click()
    assert all(one != other for one, other in zip(light, colours()))
    page.capture("dark")


def timeline(page):
    page.one(".timeline summary", "closed on").click()
    assert "~Service" in page.shown(".timeline") and "worker started" in page.shown(".timeline")
    page.capture("timeline")


def crowd(page):
    assert '500 threads "viewer"' in page.shown("svg") and '500 threads "idle"' in page.shown("#cards")
    assert len(page.all(".node")) < 10 and len(page.all(".step")) < 10
    page.click(page.one(".node", "Holding nothing"))
    assert "locks.cc" in page.shown("#details")
    page.capture("crowd")


def hostile_names(page):
    assert page.all("img, i") == [] and len(page.all("script")) == 1
    assert "<img src=x" in page.shown("#cards") and "%CARDS%" in page.shown("svg")
    page.click(page.one(".node", "<script>"))
    assert "<img src=x" in page.shown("#details")


def no_graphviz(page):
    assert "install the package graphviz" in page.shown("#graph")
    page.search("teller")
    assert "deadlock" in page.shown("#cards")


def main(check, file, screenshots=None):
    with tempfile.TemporaryDirectory() as profile:
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
                     "--disable-background-networking", "--disable-component-update", "--window-size=1400,900",
                     "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
                     f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
            options.add_argument(flag)
        with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as browser:
            browser.get(Path(file).resolve().as_uri())
            globals()[check](Page(browser, screenshots))
            assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
            assert browser.get_log("browser") == [], "the page logged errors"


main(*sys.argv[1:])
