"""Drives an HTML report in headless Chromium: check_page.py CHECK FILE [SCREENSHOT_FOLDER]."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

VIEW = ".view:not([hidden])"


class Page:
    def __init__(self, browser, screenshots):
        self.browser = browser
        self.screenshots = screenshots

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector, text=""):
        return next(it for it in self.all(selector) if text in it.get_attribute("textContent"))

    def shown(self, selector=VIEW):
        return self.one(selector).text

    def node(self, text):
        return self.one(f"{VIEW} .node", text)

    def click(self, element):
        ActionChains(self.browser).move_to_element(element).click().perform()

    def press(self, key):
        ActionChains(self.browser).send_keys(key).perform()

    def until(self, condition):
        WebDriverWait(self.browser, 60, poll_frequency=0.02).until(lambda _: condition())

    def follow(self, text):
        link = self.one("nav a", text)
        link.click()
        self.until(lambda: link.get_attribute("aria-current") == "page")

    def search(self, text):
        box = self.one("#search")
        box.send_keys(Keys.CONTROL, "a")
        box.send_keys(text or Keys.BACKSPACE)

    def is_in_sight(self, element):
        return self.browser.execute_script(
            """const box = arguments[0].getBoundingClientRect();
               const header = document.querySelector("header").getBoundingClientRect();
               return box.height > 0 && box.top >= header.bottom && box.bottom <= innerHeight + 1;
            """, element)

    def smallest_text(self):
        """In pixels, as the graph is fitted."""
        return self.browser.execute_script(
            """return Math.min(...[...arguments[0].querySelectorAll("text")].map(
                 (text) => text.getAttribute("font-size") * text.getScreenCTM().a));
            """, self.one(f"{VIEW} svg"))

    def capture(self, name):
        if not self.screenshots:
            return
        for theme in ("light", "dark"):
            self.browser.save_screenshot(f"{self.screenshots}/{name}-{theme}.png")
            self.browser.execute_script("document.getElementById('theme').click()")


def clicks(page):
    assert "deadlock between 2 threads" in page.shown()
    page.click(page.node("audit_mu_"))
    first = page.one(".detail.chosen")
    source = page.one(".detail.chosen .line")
    assert "held by" in first.text and "OpenAudit" in source.text and page.is_in_sight(source)
    page.capture("bank")
    page.click(page.one(".edge text", "Reconcile"))
    chosen = page.all(".fact.chosen")
    assert len(chosen) == 1 and "waits for mutex Bank::ledger_mu_" in chosen[0].text

    teller = page.node("Teller")
    before = teller.rect
    ActionChains(page.browser).drag_and_drop_by_offset(teller, 60, 30).perform()
    assert round(teller.rect["x"] - before["x"]) == 60 and page.all(".fact.chosen") == chosen
    ActionChains(page.browser).key_down(Keys.CONTROL).scroll_from_origin(
        ScrollOrigin.from_element(teller), 0, -100).key_up(Keys.CONTROL).perform()
    page.until(lambda: teller.rect["width"] > 1.1 * before["width"])
    page.one(f"{VIEW} .zoom-in").click()
    assert teller.rect["width"] > 1.6 * before["width"]
    page.one(f"{VIEW} .fit").click()
    assert all(abs(teller.rect[part] - before[part]) < 1 for part in ("x", "width"))


def keys(page):
    shapes = page.all(f"{VIEW} .node, {VIEW} .edge")
    page.browser.execute_script("""window.cancelled = [];
        addEventListener("keydown", (it) => it.defaultPrevented && cancelled.push(it.key));""")
    page.one(f"{VIEW} .fit").click()
    for shape in shapes:
        page.press(Keys.TAB)
        assert page.browser.switch_to.active_element == shape
        assert shape.aria_role == "button"
        assert re.search("Teller|Auditor|main|mutex", shape.accessible_name)
    page.press(Keys.TAB)
    assert page.browser.switch_to.active_element.tag_name == "summary"

    page.click(page.node("Teller"))
    ActionChains(page.browser).key_down(Keys.CONTROL).send_keys("f").key_up(Keys.CONTROL).perform()
    page.press(Keys.TAB)
    focused = page.browser.switch_to.active_element
    assert focused != page.node("Teller") and page.browser.execute_script("return cancelled") == []
    page.press(Keys.ENTER)
    assert focused.get_attribute("aria-pressed") == "true"


def memory(page):
    def colours():
        return [page.one("body").value_of_css_property("background-color"),
                page.one(".node text").value_of_css_property("fill")]

    light = colours()
    page.one("#theme").click()
    dark = colours()
    assert all(one != other for one, other in zip(light, dark))
    page.search("OpenLedger")

    def go_back():
        page.browser.get("about:blank")
        page.browser.back()

    for come_again in (page.browser.refresh, go_back):
        come_again()
        assert colours() == dark and page.one("#search").get_attribute("value") == "OpenLedger"
        assert page.shown("mark.current") == "OpenLedger"


def narrow(page):
    page.browser.set_window_size(520, 560)
    graph = page.one(f"{VIEW} svg")
    width = page.node("Teller").rect["width"]
    page.capture("narrow")
    origin = ScrollOrigin.from_viewport(250, int(graph.rect["y"]) + 10)
    ActionChains(page.browser).scroll_from_origin(origin, 0, 120).perform()
    page.until(lambda: page.browser.execute_script("return scrollY") >= 120)
    assert abs(page.node("Teller").rect["width"] - width) < 1
    assert page.browser.execute_script("return document.body.scrollWidth <= innerWidth")
    page.click(page.node("ledger_mu_"))
    page.until(lambda: page.is_in_sight(page.one(".chosen details[open] .line")))


def several(page):
    assert len(page.all("nav a[href^='#finding-']")) == 5 and "deadlock" in page.shown()
    page.capture("five")
    page.follow("Cache<3>")
    assert "Cache<3>::Evict" in page.shown(f"{VIEW} svg") and "Cache<2>" not in page.shown()
    page.click(page.node("main"))
    assert "Cache<3>::Fill" in page.shown(".fact.chosen")
    address = page.browser.current_url
    page.browser.get("about:blank")
    page.browser.get(address)
    assert "Cache<3>" in page.shown()

    page.search("Cache<2>::Evict")
    assert page.shown("#matches") == "In 1 of 5 findings" and "Cache<3>" not in page.shown()
    assert page.is_in_sight(page.one("mark.current"))
    matched = [node.text for node in page.all(f"{VIEW} .node.matched")]
    assert any("lambda" in it for it in matched) and not any('"main"' in it for it in matched)
    assert len(page.all("nav a:not(.unmatched)")) == 1
    page.capture("search")
    page.search("evict")
    assert page.shown("#matches") == "In 4 of 5 findings"
    for _ in page.all(f"{VIEW} mark"):
        page.press(Keys.ENTER)
    assert "Cache<3>" in page.shown() and page.is_in_sight(page.one("mark.current"))
    page.search("no such thing")
    assert page.shown("#matches") == "No match" and page.all("mark") == []


def ring(page):
    assert '1000 threads "Shunt"' in page.node("Shunt").get_attribute("aria-label")
    assert len(page.all(f"{VIEW} .node")) < 6 and page.smallest_text() >= 9
    page.capture("ring")
    last = page.all(f"{VIEW} .more .head")[-1].get_attribute("textContent")
    tid = re.search(r"\((\d+)\)", last)[1]
    page.search(tid)
    assert page.shown("mark.current") == tid and page.is_in_sight(page.one("mark.current"))
    assert "matched" in page.node("1000 threads").get_attribute("class")


def service(page):
    assert '18 threads "ServeRequests"' in page.shown() and "Pool" not in page.shown()
    assert page.smallest_text() >= 9
    page.capture("service")
    everyone = page.one(".more p", "ServeRequests").get_attribute("textContent")
    tid = re.findall(r"\d+", everyone)[-1]
    page.follow("Other threads")
    page.capture("others")
    page.click(page.node("Holding nothing"))
    assert re.search("Pool::Idle|PollSockets", page.shown(".fact.chosen"))
    page.search(tid)
    assert "deadlock" in page.shown() and page.is_in_sight(page.one("mark.current"))


def readable(page):
    assert page.smallest_text() >= 9, page.smallest_text()
    page.capture("readable")


def clean(page):
    assert re.search(r"Watched 2 processes for \d.*true", page.shown()), page.shown()
    assert "The verdict is clean" in page.shown() and page.all("figure") == []
    page.capture("clean")


def gaps(page):
    assert "statically linked" in page.shown() and "clean" not in page.shown()
    assert "1 gap" in page.shown("nav")


def hierarchy(page):
    page.follow("Lock hierarchy")
    page.click(page.node("catalog_mu"))
    assert "catalog_mu → Shard::" in page.shown(".fact.chosen")
    page.capture("hierarchy")


def timeline(page):
    page.one(".timeline summary", "closed by").click()
    assert "~Service" in page.shown(".timeline") and "worker started" in page.shown(".timeline")
    assert "joined itself" in page.shown(".fault")
    page.capture("timeline")


def hostile_names(page):
    assert page.all("img, i") == [] and len(page.all("script")) == 3
    assert "<img src=x" in page.shown() and "%VIEWS%" in page.shown(f"{VIEW} svg")
    page.search("<img")
    assert page.shown("mark.current") == "<img" and page.all("img") == []


def no_graphviz(page):
    assert "install the package graphviz" in page.shown(f"{VIEW} figure")
    page.search("teller")
    assert page.shown("#matches") == "In 1 of 1 finding"


def main(check, file, screenshots=None):
    with tempfile.TemporaryDirectory() as profile:
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in [
            "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
            "--disable-background-networking", "--disable-component-update",
            "--disable-smooth-scrolling", "--window-size=1400,900",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
            f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]:
            options.add_argument(flag)
        driver = Service(shutil.which("chromedriver"))
        with webdriver.Chrome(service=driver, options=options) as browser:
            browser.get(Path(file).resolve().as_uri())
            globals()[check](Page(browser, screenshots))
            loads = "return performance.getEntriesByType('resource').length"
            assert browser.execute_script(loads) == 0
            assert browser.get_log("browser") == [], "the page logged errors"


main(*sys.argv[1:])
