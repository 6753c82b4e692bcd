import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogtrace.errors import InputError
from cogtrace.logs import escape_cell, read_item_text, read_labels, read_log, write_table

EXPECTED = [("p", "add", 1), ("q", "add", 0.5), ("q", "carry", 0.5)]


def log_of(items, **columns):
    return read_log(pl.DataFrame({"student": range(len(items)), "item": items, "correct": 1, **columns}))


@pytest.fixture(scope="module")
def log():
    return log_of(["p", "q", "r"], skill=["add", " carry ~~add", None], wording=["Add", "Carry", None])


@pytest.mark.parametrize(
    "content",
    [
        "item,skill\np,add\nq,add\nq,carry\nq,carry\nr,\n",
        "Skill map\n\nSkill Name;Question ID;note\nadd;p;x\nadd~~carry;q;y\n",
        "item\tskill\tskill\np\tadd\t \nq\tcarry\tadd\n",
        "item,skill 1,skill 2\np,add\nq,add,carry\n",
        "Aufgabe,Thema\np,add\nq,add\nq,carry\n",
        "p,add\nq,add\nq,carry\n",
        "item,skill,weight,confidence\np,add,1,1\nq,add,2,0.5\nitem,skill,weight,confidence\nq,carry,2,0\nr,add,0,1\n",
        "item,add,carry\np,1,0\nq,1,1\nr,0,0\nTotal,2,1\n",
        ",add,carry\np,x,\nq,x,X\nr,,\n",
    ],
)
def test_label_files(content, log, save):
    labels = read_labels(save(content), log)
    assert labels.table.rows() == EXPECTED
    assert labels.column is None


@pytest.mark.parametrize(
    "source",
    [
        "Skill",
        {"p": "add", "q": ["add", "carry"], "r": None},
        {"p": {"add": 3}, "q": {"add": 1, "carry": 1}},
        pl.DataFrame({"item": ["p", "q"], "skill": [["add"], ["add", "carry"]]}),
        pd.DataFrame({"add": [1, 1], "carry": [False, True]}, index=["p", "q"]),
    ],
)
def test_columns_mappings_and_frames(source, log):
    assert read_labels(source, log).table.rows() == EXPECTED


def test_weights_and_other_items_are_kept(log, save):
    labels = read_labels(save("item,skill,weight,confidence\np,0,0.75,1\np,1,0.25,1\nz,1,1,1\n"), log)
    assert labels.table.rows() == [("p", "0", 0.75), ("p", "1", 0.25), ("z", "1", 1)]
    assert "not in the log ('z')" in labels.warnings[0]
    assert labels.combine == "mixture"


@pytest.mark.parametrize("content", ["item,skill\n1,0\n2,1\n3,1\n", "1,0\n2,1\n3,1\n"])
def test_numbered_skills_are_no_q_matrix(content, save):
    labels = read_labels(save(content), log_of([1, 2, 3]))
    assert labels.table.rows() == [("1", "0", 1), ("2", "1", 1), ("3", "1", 1)]


@pytest.mark.parametrize("topics", [["0", "1", "1"], ["a", "a; b", "b"]])
def test_topics_serve_as_labels(topics, log):
    labels = read_labels(pl.DataFrame({"item": list("pqr"), "topic": topics, "confidence": [1.0, 0.5, 0.0]}), log)
    assert labels.table.rows() == [(item, topic, 1) for item, topic in zip("pqr", topics, strict=True)]


def test_q_matrix_without_ids_goes_by_position(log, save):
    path = save("1 0\n0 1\n0 1\n", "q.txt")
    wide = read_log(save("z,y,x\n1,0,1\n"), layout="wide")
    assert read_labels(path, wide).table.rows() == [("x", "2", 1), ("y", "2", 1), ("z", "1", 1)]
    assert read_labels(path, log_of([3, 1, 2])).table.rows() == [("1", "1", 1), ("2", "2", 1), ("3", "2", 1)]
    with pytest.raises(InputError, match="cannot be matched by position"):
        read_labels(path, log)


def test_conflicting_labels_go_by_majority():
    labels = read_labels("skill", log_of(list("pppppqq"), skill=["b", "a", "b", None, None, "z", "y"]))
    assert labels.table.rows() == [("p", "b", 1), ("q", "y", 1)]
    assert labels.column == "skill"
    assert labels.warnings[0].startswith("2 of 2 items have different labels")


def test_in_the_services_export_the_latest_skill_stands(save):
    log = read_log(save("student,item,outcome,id,time,skill\nb,p,1,,,K1\nb,p,1,,,K1\na,p,0,,,K2\na,p,0,,,\n"))
    assert read_labels("skill", log).table.rows() == [("p", "K2", 1)]


@pytest.mark.parametrize(
    ("cells", "separator", "skills"),
    [
        (["1_2", "2", "12"], None, ["1", "12", "2"]),
        (["10;20", "30", "-1"], None, ["10", "20", "30"]),
        (["[1, 2]", "[2]", "[]"], None, ["1", "2"]),
        (["['a, b', 'c']", "['c']"], None, ["a, b", "c"]),
        (["add; carry", "add", "carry", "Ratio; rate"], None, ["Ratio; rate", "add", "carry"]),
        (["1_1", "1_2", "1"], None, ["1", "1_1", "1_2"]),
        (["add_up", "add", "up"], None, ["add", "add_up", "up"]),
        (["Ratio, rate", "Ratio"], None, ["Ratio", "Ratio, rate"]),
        (["add + carry", "x;y"], "+", ["add", "carry", "x;y"]),
        (["1_2", "2"], "~~", ["1_2", "2"]),
    ],
)
def test_joined_labels(cells, separator, skills):
    frame = pl.DataFrame({"student": "s", "item": range(len(cells)), "correct": 1, "skill": cells})
    log = read_log(frame, label_separator=separator)
    for source in ("skill", frame.select("item", "skill")):
        assert read_labels(source, log).table["skill"].unique().sort().to_list() == skills


@pytest.mark.parametrize(
    ("content", "skills", "advice"),
    [
        ("skill,item\nadd,p\n,q\ncarry,r\n", ["add", "add", "carry"], "takes the one above"),
        ("item,skill\np,add\n,carry\nq,add\n", ["add", "carry", "add"], "takes the one above"),
        ("item,skill\np,add\nq,\nr,carry\n", ["add", "carry"], "fill it in on every row"),
    ],
)
def test_merged_cells(content, skills, advice, log, save):
    labels = read_labels(save(content), log)
    assert (labels.table["skill"].to_list(), advice in labels.warnings[0]) == (skills, True)


def test_likely_lists_and_blanks_are_pointed_out():
    warnings = read_labels("skill", log_of(list("pqr"), skill=["a", "a; b", "NA"])).warnings
    assert ["'a; b'" in warnings[0], "'NA'" in warnings[1]] == [True, True]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("item,skill\nP,add\n", "No item of.*'P'.*'p'"),
        ("item,skill\np,\n", "gives no item any label"),
        ("item,skill\n", "gives no item any label"),
        ("kind,item,skill,suggested,evidence\nmove,p,a,b,3\n", "audit's findings.*skills.csv"),
        ("item\np\n", "one column"),
        ("item,skill,topic\np,a,b\n", "'skill', 'topic'.*FILE::COLUMN"),
        ("item,skill,weight\np,a,0.2\np,b,\n", "line 3, column 'weight'"),
        ("item,skill,weight\np,a,-1\n", "line 2, column 'weight'"),
        ("item,a,b,c,d\np,1,0,0,0\nq,0,2,0,0\nr,0,0,1,1\n", "line 3, column 'b': a Q-matrix"),
    ],
)
def test_faulty_label_files(content, message, log, save):
    with pytest.raises(InputError, match=message):
        read_labels(save(content), log)


def test_neither_column_nor_file(log):
    with pytest.raises(InputError, match=r"neither a file nor a column.*'skill'"):
        read_labels("skil", log)


def test_column_of_a_file(log, save):
    path = save("item,skill,topic\np,a,b\n")
    assert read_labels(f"{path}::topic", log).table.rows() == [("p", "b", 1)]


@settings(max_examples=12)
@given(st.lists(st.text("'=+-@a1,\"", min_size=1, max_size=4), min_size=1, max_size=6, unique=True))
def test_written_ids_are_inert_and_read_back(tmp_path_factory, ids):
    path = tmp_path_factory.mktemp("ids") / "skills.csv"
    skills = pl.DataFrame({"item": ids, "skill": ids, "weight": 1.0, "confidence": 0.5}).sort("item")
    write_table(skills, path)
    written = pl.read_csv(path, infer_schema=False)["item"].to_list()
    assert written == [escape_cell(item) for item in skills["item"]]
    assert not any(cell.startswith(tuple("=+-@")) for cell in written)
    assert read_labels(path, log_of(ids)).table.equals(skills.drop("confidence"))


def test_written_log_reads_back(tmp_path):
    items = ["\tx", "\rx", "'=x", "'x", "-1", "=x"]
    write_table(pl.DataFrame({"student": "@s", "item": items, "outcome": -1 / 3}), tmp_path / "log.csv")
    log = read_log(tmp_path / "log.csv")
    assert (log.students.to_list(), log.items.to_list(), log.outcome[0]) == (["@s"], items, -0.333333)


def test_a_file_that_was_never_escaped_keeps_its_apostrophes(save):
    assert read_log(save("student,item,correct\ns,=x,1\ns,'=x,1\n")).items.to_list() == ["'=x", "=x"]


def test_item_text(log, save):
    expected = [("p", "Add"), ("q", "Carry")]
    assert read_item_text("wording", log).rows() == expected
    assert read_item_text({"q": "Carry", "p": " Add", "r": ""}, log).rows() == expected
    assert read_item_text(save("p,Add\nq,Carry\n"), log).rows() == expected
    path = save("id,question,level\nq,Carry,1\np,Add,1\nz,New,2\n")
    assert read_item_text(path, log).rows() == [*expected, ("z", "New")]
    assert read_item_text("item", read_log(save("user,task,correct\ns,Add,1\n"))).rows() == [("Add", "Add")]
    with pytest.raises(InputError, match="FILE::COLUMN"):
        read_item_text(save("item,a,b\np,x,y\n"), log)


def test_an_item_labelled_under_two_spellings_is_pointed_out(save):
    labels = read_labels(save("item,skill\nq 1,add\nq\N{NO-BREAK SPACE}1,carry\n"), log_of(["q 1"]))
    assert "2 labelled items differ" in labels.warnings[0]


def test_q_matrix_with_a_column_of_text_is_refused_as_such(log, save):
    with pytest.raises(InputError, match="If it is a Q-matrix, keep only"):
        read_labels(save("item,add,carry,note\np,1,0,easy\nq,1,1,hard\n"), log)
