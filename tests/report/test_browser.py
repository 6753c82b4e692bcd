"""The report in a real browser: what it shows, against the CSV files, and how it can be used."""

import math
import re
from dataclasses import replace

import polars as pl
import pytest
from playwright.sync_api import expect

from cogtrace import CognitiveTracer, load, read_log
from cogtrace.cli import main
from cogtrace.cli.courses import numbered_course
from cogtrace.report import catalogue, classroom
from cogtrace.report.analysis import analyse
from cogtrace.report.page import render_page
from cogtrace.report.rendering import write_text

from browsing import (
    LONG,
    assert_accessible,
    assert_fits_a_phone,
    column,
    csv,
    every_row,
    listing,
    number,
    printed,
    rows,
)

HOSTILE = [
    "</script><img src=x onerror=alert(1)>",
    "$5 and $6 {{ 7 * 7 }}",
    "分数的加法",
    "\"'><svg onload=alert(2)>&lt;",
]


def shown_as(status):
    return "not yet mastered" if status == "learning" else status


def assert_standings(shown, key, expected):
    """Rows of a student's skills, or of a skill's students, are those of mastery.csv."""
    by_name = {row[key.title()]: row for row in shown}
    assert len(shown) == len(by_name) == len(expected) > 0
    for row in expected.iter_rows(named=True):
        cells = by_name[row[key]]
        assert (cells["Status"], number(cells["Answers"])) == (shown_as(row["status"]), row["answers"])
        assert number(cells["Proficiency"]) == pytest.approx(100 * row["proficiency"], abs=0.501)
        assert -0.001 <= 100 * row["mastery"] - number(cells["Mastery"]) <= 1
        assert number(cells["Recent marks"]) == pytest.approx(100 * row["recent_marks"], abs=0.501)


def go_back(page):
    page.get_by_role("button", name="Back").click()
    expect(page.locator("#overview")).to_be_visible()


def open_student(page, name):
    listing(page, "classroom").get_by_role("searchbox").fill(name)
    listing(page, "classroom").locator("tbody a").first.click()
    expect(page.locator("h1:visible")).to_have_text(name)


def test_everyone_who_is_stuck_on_a_skill_can_be_listed(visit, school):
    part, stuck = listing(visit(school), "stuck"), csv(school, "mastery").filter(status="stuck")
    every_row(part)
    part.locator("tbody button").evaluate_all("buttons => buttons.forEach(button => button.click())")
    shown = {row["Skill"]: set(row["Who, the weakest first"].split(" | ")) - {"Show fewer"} for row in rows(part)}
    assert shown == {skill: set(own["student"]) for (skill,), own in stuck.group_by("skill")}
    assert len(stuck) > 200
    assert [number(each) for each in column(part, "Stuck")] == sorted(map(len, shown.values()), reverse=True)


def test_the_class_view_is_all_of_mastery_csv_and_students_csv(visit, school):
    part, cells = listing(visit(school), "classroom"), {}
    for block in (1, 2):  # the first is of the topics
        part.get_by_label("Columns").select_option(index=block)
        shown = every_row(part)
        names = part.locator("th.cell button").evaluate_all("all => all.map(each => each.title.split('\\n')[0])")
        headings = part.locator("th.cell").all_text_contents()
        assert len(set(headings)) == len(names)
        cells |= {
            (row["Student"], name): row[title] for row in shown for name, title in zip(names, headings, strict=True)
        }
    mastery = csv(school, "mastery")
    assert sum(map(bool, cells.values())) == len(mastery)
    for student, skill, proficiency, status in mastery.select("student", "skill", "proficiency", "status").rows():
        value, word = cells[student, skill].split("%, ")
        assert (int(value), word) == (pytest.approx(100 * proficiency, abs=0.501), shown_as(status))
    counts = {row["Student"]: (int(row["Stuck on"]), int(row["Mastered"])) for row in shown}
    assert counts == {row[0]: row[1:] for row in csv(school, "students").select("student", "stuck", "mastered").rows()}
    part.get_by_label("Show").select_option("stuck on a skill")
    assert {row["Student"] for row in every_row(part)} == {name for name, (stuck, _) in counts.items() if stuck}


def test_a_students_page_has_every_skill_and_every_answer(visit, school):
    page, name = visit(school), "Zoë Ørsted"
    open_student(page, name)
    own = csv(school, "mastery").filter(student=name)
    assert_standings(rows(listing(page, "skills")), "skill", own)
    ranges = {
        f"{row['proficiency_low']:.0%} to {row['proficiency_high']:.0%}".replace("%", "") for row in own.to_dicts()
    }
    assert set(listing(page, "skills").locator("td.n .under").all_text_contents()) == ranges
    ends = listing(page, "skills").locator(".now").evaluate_all("dots => dots.map(dot => +dot.getAttribute('cy'))")
    now = [number(each) for each in column(listing(page, "skills"), "Mastery")]
    assert [100 * (27 - end) / 26 for end in ends] == pytest.approx(now, abs=0.01)
    assert sorted(page.locator(".reason").all_text_contents()) == sorted(own["reason"].drop_nulls())
    log = csv(school, "log").filter(student=name)
    expected, shown = load(school / "model.cogtrace").predict(log), every_row(listing(page, "answers"))
    assert len(shown) == 170
    for step, (cells, row, time) in enumerate(zip(shown, expected.to_dicts(), log["timestamp"], strict=True), 1):
        assert (cells["Order"], cells["Item"], cells["Skill"]) == (str(step), row["item"], row["skill"])
        assert cells["Outcome"] == ("wrong", "right")[row["outcome"]]
        assert cells["Mastery after it"] == f"{math.floor(100 * row['mastery'] + 1e-9)}%"
        assert cells["Date (UTC)"] == str(pl.select(pl.from_epoch(pl.lit(time))).item().date())
    ticks = page.locator(".path .right").evaluate_all("paths => paths.map(path => path.getAttribute('d')).join('')")
    assert ticks.count("M") == log["correct"].sum()


def test_skills_and_items_are_those_of_the_files(visit, school):
    page, parameters, items = visit(school), csv(school, "parameters"), csv(school, "items")
    shown = {row["Skill"]: (number(row["Items"]), number(row["Answers"])) for row in every_row(listing(page, "skills"))}
    assert shown == {row[0]: row[1:] for row in parameters.select("skill", "items", "answers").rows()}
    listed = {row["Item"]: row for row in every_row(listing(page, "items"))}
    assert len(listed) == len(items)
    for row in items.join(csv(school, "skills"), on="item").iter_rows(named=True):
        cells = listed[row["item"]]
        assert (cells["Skills"], number(cells["Answers"])) == (row["skill"], row["answers"])
        assert number(cells["Right, of all answers"]) == pytest.approx(100 * row["mean_outcome"], abs=0.501)
        assert number(cells["Discrimination"]) == pytest.approx(row["discrimination"], abs=0.00501)
    flagged = {row["Item"]: row["Remarks"] for row in every_row(listing(page, "checks"))}
    assert flagged == dict(items.select("item", "flag").drop_nulls().rows())
    assert "i020" in flagged
    expect(page.locator("#checks")).to_contain_text(f"1 item: {flagged['i020']}.")

    listing(page, "skills").get_by_role("link", name="Álgebra", exact=True).click()
    expect(page.get_by_role("img", name="Learning curve of Álgebra")).to_be_visible()
    assert (
        sorted(column(listing(page, "items"), "Item"))
        == csv(school, "skills").filter(skill="Álgebra")["item"].to_list()
    )
    assert_standings(every_row(listing(page, "students")), "student", csv(school, "mastery").filter(skill="Álgebra"))


def test_a_search_ignores_accents_puts_exact_matches_first_and_shows_the_item(visit, school):
    page = visit(school)

    def found(name, typed, title):
        listing(page, name).get_by_role("searchbox").fill(typed)
        return column(listing(page, name), title)

    assert found("classroom", " zoe  orsted", "Student") == ["Zoë Ørsted"]
    assert found("classroom", "PUPIL-0", "Student")[:2] == ["PUPIL-0", "pupil-0"]
    expect(listing(page, "classroom").get_by_role("status")).to_have_text("129 of 130 students match. Showing 12.")
    assert found("skills", "ALGEBRA", "Skill") == ["Álgebra", "algebra II"]
    for order in range(2):  # whichever of the two the sort puts first
        listing(page, "skills").get_by_role("button", name="Skill").click()
        assert found("skills", "fraccion 1", "Skill") == ["topic 5", "topic 6"], order
    assert listing(page, "skills").locator("mark").all_text_contents() == ["Fracción 1", "Fracción 10"]
    assert sorted(found("items", "radius is doubled", "Item")) == [LONG.format(1), LONG.format(2)]
    assert found("skills", "nothing like it", "Skill") == []
    assert len(found("skills", "", "Skill")) == 12


SORT_TWICE_BY_EACH = """headings => headings.flatMap(heading => [1, 2].map(() => {
  heading.querySelector("button").click();
  const cells = [...heading.closest("table").tBodies[0].rows].map(row => row.cells[heading.cellIndex].textContent);
  return [heading.getAttribute("aria-sort"), cells];
}))"""


def test_every_list_sorts_by_each_column_of_numbers_both_ways(visit, school, audited):
    for folder in (school, audited):
        sorts = visit(folder).locator(".list thead :is(.n, .cell:last-child)").evaluate_all(SORT_TWICE_BY_EACH)
        assert len(sorts) >= 20
        assert all(first[0] != second[0] for first, second in zip(sorts[::2], sorts[1::2], strict=True))
        for way, cells in sorts:
            values = [number(found[0]) for cell in cells if (found := re.search(r"-?[\d,.]+", cell))]
            assert values == sorted(values, reverse=way == "descending") != []


def test_past_every_cap_the_page_says_what_is_left_out_and_the_rest_is_right(visit, school, write_page, monkeypatch):
    for module, caps in (
        (catalogue, {"SKILLS": 14, "DRAWN": 2, "ITEMS": 30}),
        (classroom, {"STUDENTS": 90, "ANSWERS": 1000}),
    ):
        for name, cap in caps.items():
            monkeypatch.setattr(module, f"MOST_{name}", cap)
    students = csv(school, "students").sort(-pl.col("stuck"), "proficiency")
    monkeypatch.setattr(classroom, "MOST_STANDINGS", students["skills"][:40].sum())
    page = visit(write_page(load(school / "model.cogtrace"), school / "log.csv"))
    assert [row["Student"] for row in every_row(listing(page, "classroom"))] == students["student"][:40].to_list()
    lost = f"the 40 of 130 students who need help most, leaving out {(students['stuck'][40:] > 0).sum()} who are stuck"
    for name in ("classroom", "stuck"):
        expect(listing(page, name)).to_contain_text(f"{lost}. students.csv and mastery.csv have everyone")
    expect(listing(page, "skills")).to_contain_text("the 14 most practised of 17 skills. parameters.csv has all")
    expect(listing(page, "items")).to_contain_text("30 of 51 items")
    assert "i020" in column(listing(page, "checks"), "Item")
    skills = [row["Skill"] for row in every_row(listing(page, "skills"))]
    for place, answers in ((4, 170), (5, 0)):
        open_student(page, students["student"][place])
        own = csv(school, "mastery").filter(pl.col("skill").is_in(skills), student=students["student"][place])
        assert_standings(rows(listing(page, "skills")), "skill", own)
        assert (len(every_row(listing(page, "answers"))) if listing(page, "answers").count() else 0) == answers
        expect(page.locator("article:visible")).to_contain_text("single answers of the 5 of 130 students")
        go_back(page)
    listing(page, "skills").locator("tbody a").nth(2).click()
    expect(page.locator("article:visible")).to_contain_text("only the 2 most practised skills have a learning curve")


def test_thousands_of_skills_are_all_listed_and_paper_says_what_it_lacks(visit, write_page, monkeypatch):
    monkeypatch.setattr(catalogue, "MOST_DRAWN", 3)
    log = numbered_course(items=2100, skills=1, students=3, answers=2100, order="fixed", seed=0).log
    page = visit(write_page(CognitiveTracer(labels="item", keep_labels=True, threads=1).fit(log), log))
    part = listing(page, "skills")
    part.get_by_role("button", name="Show 100 more").click()
    expect(part.get_by_role("status")).to_have_text("Showing 112 of 2,100 skills.")
    said = page.evaluate("""() => {
      dispatchEvent(new Event("beforeprint"));
      const said = [...document.querySelectorAll(".paper > .note")].map(each => each.textContent);
      dispatchEvent(new Event("afterprint"));
      return said;
    }""")
    assert "Showing 2,000 of 2,100 skills. parameters.csv has all." in said
    assert "Printed above: the first 3 of 2,100 skills." in said
    part.get_by_role("searchbox").fill("item 2100")
    assert column(part, "Skill") == ["item 2100"]


def test_each_finding_shows_its_items_curves_and_counts(visit, audited):
    page, findings, members, log = (
        visit(audited),
        *(csv(audited, name) for name in ("findings", "finding_items", "log")),
    )
    assert set(findings["kind"]) == {"move", "split", "merge", "place"}
    shown = rows(listing(page, "findings"))
    assert [(row["Change"], number(row["Answers"]), number(row["Students"])) for row in shown] == findings.select(
        "kind", "answers", "students"
    ).rows()
    assert set(re.findall(r"\w+\.csv", page.locator("body").inner_text())) - {"labels.csv"} <= {
        path.name for path in audited.iterdir()
    }
    for place, finding in enumerate(findings.iter_rows(named=True)):
        listing(page, "findings").locator("tbody a").nth(place).click()
        article, own = page.locator("article:visible"), members.filter(finding=finding["finding"])
        parts = [{row["Item"] for row in every_row(part)} for part in listing(page, "items").all()]
        assert parts == [set(part["item"]) for part in own.partition_by("part")]
        expect(article).to_contain_text(f"What is {own['item'][0]}?")
        if finding["kind"] == "place":
            go_back(page)
            continue
        expect(article).to_contain_text(f"{finding['answers']:,} answers by {finding['students']} students")
        links = article.locator("td a").evaluate_all("all => all.map(link => link.hash)")
        assert sorted(links) == sorted(f"#finding-{each}" for each in own["by_finding"].drop_nulls())
        before, after = (article.get_by_role("img", name=name) for name in ("Before", "After"))
        lines = {"split": (1, 2), "merge": (2, 1), "move": (2, 2)}[finding["kind"]]
        assert (before.locator("polyline").count(), after.locator("polyline").count()) == lines
        first = log.filter(pl.col("topic").str.contains(finding["skill"], literal=True)).unique("student", keep="first")
        assert (
            before.locator("title").first.text_content() == f"{1 - first['correct'].mean():.0%}, {len(first)} students"
        )
        if finding["kind"] == "move":
            gaps = {
                row["Label"]: number(row["Gap, in points"]) for row in rows(article.locator(".scroll:has(.halves)"))
            }
            assert gaps[finding["suggested"]] > gaps[finding["skill"]] + 10
        go_back(page)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator('.paper svg[aria-label^="Before"]')).to_have_count(len(findings) - 1)
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    unchecked = {row["Item"] for row in every_row(listing(page, "items")) if "not checked" in row.get("Remarks", "")}
    assert unchecked == set(csv(audited, "items").filter(~pl.col("checked"))["item"])


def test_the_page_saves_the_file_that_the_command_writes(visit, audited, tmp_path):
    page = visit(audited)

    def assert_same(*choice):
        with page.expect_download() as download:
            page.get_by_role("button", name="Save labels.csv").press("Enter")
        with pytest.raises(SystemExit, match="0"):
            main(["apply", str(audited), *choice, "-o", str(tmp_path / "labels.csv")])
        assert download.value.path().read_bytes() == (tmp_path / "labels.csv").read_bytes()

    assert_same("--accept", "")
    page.get_by_label("Accept finding 2").press("Space")
    listing(page, "findings").locator("tbody a").nth(2).click()
    page.get_by_label("Accept this finding").check()
    go_back(page)
    expect(page.get_by_label("Accept finding 3")).to_be_checked()
    expect(page.locator(".choice")).to_contain_text("--accept 2,3")
    assert_same("--accept", "2,3")
    page.get_by_role("button", name="Accept all").click()
    for declined in ("4", "2"):
        page.get_by_label(f"Accept finding {declined}").uncheck()
        assert_same("--reject", declined)
        page.get_by_label(f"Accept finding {declined}").check()


@pytest.mark.parametrize(
    ("kind", "suggested", "headline", "labels"),
    [("add", "topic 3", "also needs the label “topic 3”", 2), ("drop", None, "does not need its label “topic 4”", 1)],
)
def test_a_label_to_add_or_drop_has_its_evidence(visit, audited, audits, tmp_path, kind, suggested, headline, labels):
    """The audit's move is restated as each of these."""
    move, log = pl.col("kind") == "move", read_log(audited / "log.csv")
    findings = audits[0].findings.with_columns(
        kind=pl.when(move).then(pl.lit(kind)).otherwise("kind"),
        suggested=pl.when(move).then(pl.lit(suggested)).otherwise("suggested"),
    )
    write_text(
        render_page(analyse(audits[0].model, log), False, replace(audits[0], findings=findings)),
        tmp_path / "report.html",
    )
    page = visit(tmp_path, "finding-3")
    expect(page.locator("h1:visible")).to_have_text(f"Item “i003” {headline}")
    expect(page.get_by_role("img", name="Before").locator("polyline")).to_have_count(labels)
    assert column(listing(page, "items"), "Item") == ["i003"]


def test_a_fit_with_labels_has_findings_too_and_says_if_there_are_too_many(
    visit, audited, audits, write_page, monkeypatch
):
    monkeypatch.setattr(catalogue, "MOST_FINDINGS", 2)
    monkeypatch.setattr(catalogue, "MOST_DRAWN", 1)
    page = visit(write_page(audits[0].model, audited / "log.csv"), "finding-2")
    expect(page.locator("article")).to_contain_text("only the 1 strongest findings have their curves")
    assert rows(listing(page, "items").first)
    page.get_by_role("link", name="Your labels").click()
    expect(listing(page, "findings")).to_contain_text(re.compile(r"the 2 strongest of [3-9] findings"))
    expect(page.get_by_role("img", name="Labels against skills")).to_be_visible()


def test_a_test_at_one_sitting_shows_chances_and_no_learning(visit, course, write_page):
    marks = course.log.unique(["student", "item"], keep="first", maintain_order=True).pivot("item", index="student")
    labels = pl.concat([course.skills, course.skills.head(3).with_columns(skill=pl.lit("true skill 3"))])
    log = read_log(marks, layout="wide")
    model = CognitiveTracer(labels=labels, dina=True, threads=1).fit(log)
    page = visit(write_page(model, log))
    assert not re.search("learning curve|to learn|What to do", page.locator("main").inner_text())
    expect(page.locator("#trust")).to_contain_text("It needs all of them")
    first = rows(listing(page, "classroom"))[0]
    own = model.mastery(log).filter(student=first["Student"])
    assert [first[skill].split("%")[0] for skill in own["skill"]] == [str(int(100 * each)) for each in own["mastery"]]
    open_student(page, first["Student"])
    assert_standings(rows(listing(page, "skills")), "skill", own)
    assert list(rows(listing(page, "answers"))[0]) == ["Item", "Attempt", "Skill", "Outcome"]


def test_a_refit_lists_what_changed(visit, model, course, write_page, monkeypatch):
    log = course.log.head(200).with_columns(pl.col("student") + " again")
    renamed = {item: f"new {item}" for item in log["item"].unique().sort().head(3)}
    log = log.with_columns(pl.col("item").replace(renamed))
    refit = CognitiveTracer(from_model=model, threads=1).fit(log)
    monkeypatch.setattr(catalogue, "MOST_CHANGES", 2)
    page = visit(write_page(refit, log))
    expect(page.locator("#changes")).to_contain_text(refit.summary_["refit"]["text"])
    shown = [(row["Change"], row["Item"], row["Skill"]) for row in rows(listing(page, "changes"))]
    assert shown == refit.changes_.select("change", "item", "skill").head(2).rows()
    expect(listing(page, "changes")).to_contain_text("the first 2 of 3 changes. changes.csv has all")
    expect(page.locator("#trust")).to_contain_text("by the students that the model was fitted on")


def test_hostile_names_stay_text(visit, course, write_page):
    def renamed(name, names):
        return pl.col(name).replace(names.unique().sort().head(len(HOSTILE)), HOSTILE[: names.n_unique()])

    frame = course.log.join(course.skills, on="item", maintain_order="left")
    frame = frame.with_columns(renamed(name, frame[name]) for name in ("student", "item", "skill"))
    log = read_log(frame.with_columns(words=pl.lit(HOSTILE[3])).rename({"item": HOSTILE[0]}), item=HOSTILE[0])
    page = visit(
        write_page(CognitiveTracer(labels="skill", keep_labels=True, item_text="words", threads=1).fit(log), log)
    )
    assert sorted(column(listing(page, "skills"), "Skill")) == sorted(HOSTILE[:3])
    assert set(HOSTILE) <= {row["Item"] for row in every_row(listing(page, "items"))}
    for name in HOSTILE[::3]:
        open_student(page, name)
        listing(page, "skills").get_by_role("link", name=HOSTILE[0]).click()
        expect(page.locator("h1:visible")).to_have_text(HOSTILE[0])
        page.get_by_role("link", name="Summary").click()
    expect(page.locator("img, [onerror], [onload]")).to_have_count(0)
    expect(page.locator("script")).to_have_count(2)


def test_the_keyboard_alone_finds_a_student_and_comes_back_to_the_same_place(visit, school):
    page = visit(school)
    focused = page.locator(":focus")

    def tab_to(text, key="Enter"):
        for _ in range(90):
            page.keyboard.press("Tab")
            if re.match(
                text, page.evaluate("(document.activeElement.labels?.[0] ?? document.activeElement).textContent")
            ):
                expect(focused).to_be_in_viewport()
                return key and page.keyboard.press(key)
        pytest.fail(f"Tab does not reach {text}")

    tab_to("Who needs help")
    expect(focused).to_have_text("Who needs help")
    page.locator("#stuck input").focus()
    tab_to(r"and \d+ more")
    expect(focused).to_have_attribute("href", re.compile("#student-"))
    name = focused.text_content()
    page.keyboard.press("Enter")
    expect(page.locator("h1:focus")).to_have_text(name)
    tab_to("Proficiency", "Space")
    expect(page.locator('[aria-sort="descending"] :focus')).to_have_text("Proficiency")
    tab_to("Show all")
    expect(page.locator("tr:nth-child(13) :focus")).to_have_count(1)
    go_back(page)
    expect(page.locator("a:focus")).to_have_text(name)
    expect(focused).to_be_in_viewport()


def test_each_link_of_the_bar_brings_its_heading_into_view_from_any_page(visit, school):
    page = visit(school, "skill-3")
    for link in page.locator("nav a").all():
        page.evaluate("location.hash = 'student-2'")
        expect(page.locator("article h1:focus")).to_be_in_viewport()
        link.click()
        heading = page.locator(f"{link.get_attribute('href')} :focus")
        expect(heading).to_be_in_viewport(ratio=1)
        assert heading.bounding_box()["y"] >= page.locator("nav").bounding_box()["height"]


def test_on_a_phone_nothing_is_wider_than_the_screen_and_every_column_can_be_reached(visit, school, audited):
    for folder, views in ((school, ["top", "student-1", "skill-1", "topic-1"]), (audited, ["top", "finding-3"])):
        assert_fits_a_phone(visit(folder), views)


def test_a_print_has_every_row_and_column_and_leaves_the_screen_as_it_was(visit, school):
    page, mastery = visit(school), csv(school, "mastery")
    listing(page, "classroom").get_by_role("searchbox").fill("pupil-001")
    before, text = page.locator("main").inner_text(), printed(page)
    stuck = (
        mastery.filter(status="stuck")["student"].value_counts().filter(pl.col("student").str.starts_with("pupil-012"))
    )
    part = text[text.index("Stuck", text.index("Behindoverall")) : text.index("Askillisaset")]
    assert dict(stuck.rows()) == {name: part.count(name) for name in stuck["student"]} != {}
    assert all(item in text for item in csv(school, "items")["item"] if item.startswith("i0"))
    assert text.count("Opportunitytopractise") == 17
    chosen = mastery.filter(pl.col("student").str.starts_with("pupil-001"))
    assert "Whattoreteach" in text
    assert text.count("✓") - 1 == len(chosen.filter(status="mastered"))  # the key has one
    assert "10of130studentsmatch" in text
    assert page.locator("main").inner_text() == before

    open_student(page, "Zoë Ørsted")
    text = printed(page)
    assert (len(re.findall(r"2023-1\d-\d\d", text)), "Whoneedshelp" in text) == (170, False)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_no_fault_in_any_view(visit, school, audited, theme):
    for folder, views in ((school, ["top", "student-1", "skill-1", "topic-1"]), (audited, ["top", "finding-3"])):
        page = visit(folder, theme=theme)
        paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (paper == "rgb(255, 255, 255)") == (theme == "light")
        for view in views if theme == "light" else views[:2]:  # the others have no further colours
            page.evaluate("view => location.hash = view", view)
            expect(page.locator("h1:focus")).to_be_visible()
            assert_accessible(page, theme)
        expect(page.locator("figure svg > rect").last).to_have_css("fill", paper)


def test_without_scripts_it_says_so_and_still_describes_each_skill(visit, school):
    text = visit(school, scripts=False).locator("main").inner_text()
    assert "Scripts are off" in text
    assert text.count("students who practised it") == 17
