import base64
import os
import re
import shutil
import zlib

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from cogtrace import CognitiveTracer, Report
from cogtrace.cli import main
from cogtrace.cli.courses import numbered_course
from cogtrace.evaluation import audit as auditing

from browsing import LONG, ODD_SKILLS, Browsers
from simulated import log_of


@pytest.fixture(scope="session")
def course():
    """Simulated: 3 skills, which after one is cut short have 8, 8 and 5 items."""
    tables = numbered_course(items=24, skills=3, students=80, answers=45, order="shuffled", seed=1)
    kept = tables.skills.sort("skill", "item").head(21)
    return tables._replace(skills=kept, log=tables.log.filter(pl.col("item").is_in(kept["item"].implode())))


@pytest.fixture(scope="session")
def model(course):
    return CognitiveTracer(labels=course.skills, threads=1).fit(course.log)


@pytest.fixture
def write_page(tmp_path):
    def write(model, log, **options):
        Report(model, log, **options).save(tmp_path / "report.html")
        return tmp_path / "report.html"

    return write


@pytest.fixture
def unpacked():
    """A page's text, with its packed data written out."""

    def read(path):
        packed = r'(?<=application/octet-stream">)[^<]*'
        return re.sub(
            packed, lambda found: zlib.decompress(base64.b64decode(found[0])).decode(), path.read_text("utf-8")
        )

    return read


def written(folder, command, log, *options):
    log.write_csv(folder / "log.csv")
    with pytest.raises(SystemExit, match="0"):
        main(
            [command, str(folder / "log.csv"), "--labels", "topic", *options, "-o", str(folder), "--threads", "1", "-q"]
        )
    return folder


@pytest.fixture(scope="session")
def school(tmp_path_factory):
    """The folder of a fit that fills every list past its first rows. Simulated, with one item's key made wrong."""
    log = log_of(items=51, skills=17, students=130, answers=170).with_columns(
        pl.col("student").replace({"pupil-0007": "Zoë Ørsted", "pupil-0008": "pupil-0", "pupil-0009": "PUPIL-0"}),
        pl.col("item").replace(
            {"i005": "Fracción 1", "i006": "Fracción 10", "i007": LONG.format(1), "i008": LONG.format(2)}
        ),
        pl.col("topic").replace(ODD_SKILLS),
        unit=pl.format("Unit {}", pl.mean("correct").over("topic").rank("dense") // 6 + 1),
        correct=pl.when(item="i020").then(1 - pl.col("correct")).otherwise("correct"),
        timestamp=1_700_000_000 + 7200 * pl.int_range(pl.len()).over("student"),
    )
    return written(tmp_path_factory.mktemp("school"), "fit", log, "--keep-labels", "--topics", "unit")


@pytest.fixture(scope="module")
def audits():
    """What the command of `audited` found, so that its fit can be used again."""
    return []


@pytest.fixture(scope="module")
def audited(tmp_path_factory, short_search, audits):
    """The folder of an audit. Simulated: two labels fused, one cut in two, an item mislabelled and one unlabelled."""
    wrong = {f"i{number:03}": "topic 0" for number in range(1, 40, 5)}
    wrong |= {f"i{number:03}": '=<b>"cut", é' for number in range(2, 40, 10)}
    wrong |= {"i003": "topic 4", "i039": None}
    log = log_of(40, 5, students=250, answers=80).with_columns(
        topic=pl.col("item").replace_strict(wrong, default=pl.col("topic")), wording="What is " + pl.col("item") + "?"
    )
    real = auditing.audit
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(auditing, "audit", lambda *given, **options: audits.append(real(*given, **options)) or audits[0])
        return written(tmp_path_factory.mktemp("audited"), "audit", log, "--item-text", "wording")


@pytest.fixture(scope="module")
def browsers():
    name = os.environ.get("COGTRACE_BROWSER", "chromium")
    if (path := shutil.which(name)) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"there is no {name} on the PATH")
    with sync_playwright() as playwright:
        yield Browsers(playwright, path)


@pytest.fixture
def visit(browsers):
    """Opens a page, in place of the last. The test also fails on a console error, a dialog or a request."""
    faults, addresses, pages = [], ["data:", "about:blank"], set()
    listeners = {
        "console": lambda message: faults.append(message.text),
        "pageerror": lambda error: faults.append(error.message),
        "dialog": lambda dialog: (faults.append(dialog.message), dialog.dismiss()),
        "request": lambda request: request.url.startswith(tuple(addresses)) or faults.append(request.url),
    }

    def visit(path, at="", theme="light", scripts=True):
        addresses.append(address := (path / "report.html" if path.is_dir() else path).as_uri())
        pages.add(page := browsers.page(theme, scripts))
        page.set_default_timeout(15_000)
        for event, listener in listeners.items():
            page.on(event, listener)
        page.goto(f"{address}#{at}" if at else address)
        if scripts:
            page.wait_for_selector("body[data-ready]")
        return page

    yield visit
    for page in pages:
        for event, listener in listeners.items():
            page.remove_listener(event, listener)
    assert faults == []
