"""Reading the report in a real browser: Chromium, or the Firefox that COGTRACE_BROWSER names."""

import io

import polars as pl
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from pypdf import PdfReader

LONG = "A course with a very long name / its unit on area / problem {} / the step in which the radius is doubled"
ODD_SKILLS = {"topic 3": "Álgebra", "topic 4": "algebra II", "topic 9": LONG.format("A"), "topic 10": LONG.format("B")}
_NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]  # which would be emulated, slowly
# A cell's own words, without the examples and notes under them.
_ROWS = """table => {
  const text = cell => {
    const copy = cell.cloneNode(true);
    const extras = "td.n > .under, .under:not(:only-child), .reason, [aria-hidden]";
    copy.querySelectorAll(extras).forEach(each => each.remove());
    const list = [...copy.querySelectorAll("li")];
    return list.length ? list.map(each => each.textContent).join(" | ") : copy.textContent;
  };
  const titles = [...table.tHead.rows[0].cells].map(text);
  const byTitle = row => Object.fromEntries([...row.cells].map((cell, n) => [titles[n], text(cell)]));
  return [...table.tBodies[0].rows].map(byTitle);
}"""


class Browsers:
    def __init__(self, playwright, path):
        self._playwright, self._path, self._chromium, self._tabs = playwright, path, None, {}

    def page(self, theme, scripts):
        """An empty tab. It is used again, since opening one costs more than most tests do."""
        if (theme, scripts) not in self._tabs:
            self._tabs[theme, scripts] = self._context(theme, scripts).new_page()
        page = self._tabs[theme, scripts]
        page.goto("about:blank")
        page.set_viewport_size({"width": 1280, "height": 720})
        return page

    def _context(self, theme, scripts):
        if "firefox" not in self._path:
            self._chromium = self._chromium or self._playwright.chromium.launch(
                executable_path=self._path, args=_NO_GPU
            )
            return self._chromium.new_context(offline=True, color_scheme=theme, java_script_enabled=scripts)
        # A stock Firefox takes these two as preferences.
        chosen = {
            "layout.css.prefers-color-scheme.content-override": int(theme == "light"),
            "javascript.enabled": scripts,
        }
        firefox = self._playwright.firefox.launch(
            executable_path=self._path, channel="moz-firefox", firefox_user_prefs=chosen
        )
        return firefox.new_context()


def listing(page, name):
    """The list of that `data-list`; or, on the page of a skill, student or finding, that of rows with that noun."""
    return page.locator(f'[data-list="{name}"] > .list:visible, article .list:visible:has(table[aria-label="{name}"])')


def rows(part):
    """The rows that a list shows now, by the titles of its columns."""
    return part.locator("table").evaluate(_ROWS)


def every_row(part):
    if (button := part.locator(".foot button", has_text="Show all")).count():
        button.dispatch_event("click")
    return rows(part)


def column(part, title):
    return [row[title] for row in rows(part)]


def number(text):
    return float(text.replace(",", "").removesuffix("%"))


def csv(folder, name):
    return pl.read_csv(folder / f"{name}.csv", infer_schema_length=None)


def printed(page):
    """The text on paper, without spaces."""
    sheets = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    return "".join("".join(sheet.extract_text().split()) for sheet in sheets)


def assert_fits_a_phone(page, views):
    page.set_viewport_size({"width": 360, "height": 700})
    for view in views:
        page.evaluate("view => location.hash = view", view)
        expect(page.locator("h1:focus")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth") == 0
        assert page.locator("nav a").evaluate_all("all => all.every(a => a.getBoundingClientRect().right <= 360)")
        for part in page.locator(".list:visible").all():
            assert part.locator("thead th:visible").count() == part.locator("thead th").count()
            if part.locator(".scroll").evaluate("box => box.firstChild.offsetWidth > box.offsetWidth + 1"):
                expect(part.locator(".sideways")).to_be_visible()
            part.locator("thead button").last.focus()
            expect(part.locator("thead button").last).to_be_in_viewport(ratio=0.5)


def assert_accessible(page, theme):
    """This removes most rows of each list: they are made alike, and checking the contrast of each is slow."""
    rules = {"runOnly": ["cat.color"]} if theme == "dark" else {}  # only the colours differ
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    page.evaluate("document.querySelectorAll('.list tbody tr:nth-child(n + 4)').forEach(row => row.remove())")
    found = page.evaluate("options => axe.run(options)", {"resultTypes": ["violations"], **rules})
    assert [(rule["id"], rule["nodes"][0]["html"]) for rule in found["violations"]] == []
    assert "color-contrast" in [rule["id"] for rule in found["passes"]]
