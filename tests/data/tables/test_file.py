"""Choosing columns, and files that are ambiguous or wrong."""

import pytest
from data.opening import RAW, all_testing, all_training, opened, refused, said

from krbench import KrbenchError
from krbench.data import File

HOUSES = "id,area,rooms,price\n7,50.5,2,100\n3,80.5,3,250\n9,20.5,1,70\n"


@pytest.fixture
def file(tmp_path):
    """The text is both the training and the test set, unless `test` is given."""

    def make(text, test=None, **settings):
        for name, content in (("train.csv", text), ("test.csv", test or text)):
            (tmp_path / name).write_bytes(content if type(content) is bytes else content.encode())
        return File(tmp_path / "train.csv", test_path=tmp_path / "test.csv", **RAW | settings)

    return make


def first_row(data):
    rows = all_training(opened(data))
    return rows.x[0].tolist(), rows.y[0].tolist()


@pytest.mark.parametrize(
    ("settings", "x", "y"),
    [
        ({"target": "price"}, [7, 50.5, 2], [100]),
        ({"target": " PRICE"}, [7, 50.5, 2], [100]),
        ({"target": 1, "drop": "id"}, [2, 100], [50.5]),
        ({"target": ["price", -2], "drop": [0]}, [50.5], [100, 2]),
    ],
)
def test_choosing_columns(file, settings, x, y):
    assert first_row(file(HOUSES, **settings)) == (x, y)


def test_the_run_says_what_it_read(file):
    source = opened(file("Sales\n" + HOUSES, HOUSES, target="price", drop="id"))
    for phrase in (
        "3 rows to train and 3 to test",
        "2 features (area, rooms)",
        "the target is column price",
        "data.drop: id",
        "comma-separated utf-8",
        "above line 2",
    ):
        assert phrase in said(source)


def test_an_index_is_left_out(file):
    rows = "0,5.5,1\n1,6.5,4\n2,7.5,2\n"
    assert "column 0, a saved index" in said(opened(file(",a,y\n" + rows)))
    assert first_row(file("index,a,y\n" + rows, drop="index")) == ([5.5], [1])
    assert first_row(file("index,a,y\n" + rows.replace("2,", "1,"))) == ([0, 5.5], [1])


def test_the_description_names_the_file_and_its_columns_in_order(file, tmp_path):
    about = opened(file(HOUSES, target="area")).about
    assert about["source"] == "train.csv and test.csv"
    assert "(id, rooms, price)" in about["features"]
    assert about["target"] == "column area"
    assert tmp_path.name not in str(about)


def test_test_columns_are_matched_by_name(file):
    source = opened(file(HOUSES, "Price;note;rooms;area\n1;new;2;3,5\n", target="price", drop="id"))
    rows = all_testing(source)
    assert (rows.x.tolist(), rows.y.tolist()) == ([[3.5, 2]], [[1]])
    assert "left out note" in said(source)


@pytest.mark.parametrize(
    ("test", "phrase"),
    [
        ("id,area,price\n1,2.5,3\n", "no column rooms"),
        ("id,area,rooms\n1,2.5,3\n", "no column price"),
        ("id,area,rooms,price,area\n1,2.5,3,4,5\n", "more than one column area"),
        ("1,2.5,3,4\n", "only one of the two files names its columns"),
        ("id,area,rooms,price\n1,2.5,3,4\n1,x,3,4\n", "column area, row 2 (line 3)"),
    ],
)
def test_a_test_file_that_does_not_match(file, test, phrase):
    refused(file(HOUSES, test, target="price"), "data.test_path=", phrase)


# The text and settings that are refused, what the message says, and what resolves it.
RESOLVED = [
    ('a,y\n"1,234",2.5\n7,3.5\n', {}, "row 1 (line 2) holds '1,234'", {"decimal": "point"}, [1234]),
    ("a;y\n1,234;2\n7;3\n", {}, "data.decimal", {"decimal": "comma"}, [1.234]),
    ("a;y\n1.234;2\n7;3\n", {}, "data.decimal", {"decimal": "comma"}, [1234]),
    ("a;y\n1.234;2\n7;3\n", {}, "data.decimal", {"decimal": "point"}, [1.234]),
    ("a;y\n1.234;2,5\n7;3,5\n", {}, "data.decimal", {"decimal": "comma"}, [1234]),
    ("a;y\n" + "1;2\n" * 300 + "2,5;3\n", {}, "line 302", {"decimal": "comma"}, [1]),
    ("0,1,2\n5.5,3,4\n", {"target": -1}, "data.header", {"header": True}, [5.5, 3]),
    ("0,1,2\n5.5,3,4\n", {"target": -1}, "data.header", {"header": False}, [0, 1]),
    ("a,400.5,y\n5.5,3,4\n", {}, "mixes text and numbers", {"header": True}, [5.5, 3]),
    (
        "1.5,2.5,4,7,8,9.5,11,30\n" + "3,1,4,1,5,9,2,6\n" * 2,
        {"target": -1},
        "rising numbers",
        {"header": True},
        [3, 1, 4, 1, 5, 9, 2],
    ),
    ("Source,lab\na,y\n1.5,2\n3,4\n", {"target": 1}, "data.skip_rows", {"skip_rows": 1}, [1.5]),
    ("a,a,b\n1.5,2,3\n", {"target": "a"}, "from the end: -3 or -2", {"target": -2}, [1.5, 3]),
    ("b,0,1\n1.5,2,3\n", {"target": 1, "header": True}, "in quotes", {"target": "1"}, [1.5, 2]),
    (",a,b\n0,1.5,2\n", {"target": 1}, "saved index", {"target": -1}, [1.5]),
    ("a\ty\n1.250\t950\n980\t2\n", {}, "data.decimal", {"decimal": "comma"}, [1250]),
    ("a,t,y\n1.5,2.5,2\n1,x,3\n", {"header": True}, "data.drop=[t]", {"drop": ["t"]}, [1.5]),
    (
        "t,y\n" + "no,good\nyes,bad\nno,bad\n" * 2,
        {},
        "no rows of numbers",
        {"header": True},
        [1, 0],
    ),
    (
        "a,y\n\nNA,1\n2.5,2\n",
        {"missing": "refuse"},
        "a, row 1 (line 3)",
        {"missing": "drop"},
        [2.5],
    ),
    ("a,y\n1e999,1\n2.5,2\n", {"missing": "refuse"}, "infinite", {"missing": "drop"}, [2.5]),
    ("a,y\n1.5,c1\n2.5,c2\n", {}, "data.classes=all", {"classes": "all"}, [1.5]),
    ("a,y\n1.5,2\n".encode("utf-16-le"), {}, "data.encoding", {"encoding": "utf-16-le"}, [1.5]),
    (
        "1,5 170,2\n2,5 181,5\n",
        {"target": -1, "delimiter": "comma"},
        "several cells",
        {"delimiter": "space"},
        [1.5],
    ),
    ("a;y\n1.5;2\n", {"delimiter": "tab"}, "data.delimiter", {"delimiter": ";"}, [1.5]),
]


@pytest.mark.parametrize(
    ("text", "given", "phrase", "remedy", "x"), RESOLVED, ids=range(len(RESOLVED))
)
def test_a_refusal_names_a_setting_that_resolves_it(file, text, given, phrase, remedy, x):
    refused(file(text, **given), phrase, f"data.{next(iter(remedy))}")
    assert first_row(file(text, **given | remedy))[0] == x


@pytest.mark.parametrize(
    ("text", "settings", "phrase"),
    [
        (HOUSES, {"target": "prise"}, "Did you mean price?"),
        (HOUSES, {"target": 4}, "position from 0 to 3"),
        (HOUSES, {"target": ["price", 3]}, "twice"),
        (HOUSES, {"target": 3, "drop": "price"}, "price is the target"),
        (HOUSES, {"target": 3, "drop": "size"}, "data.drop=size: no such column"),
        (HOUSES, {"target": 3, "drop": [0, 1, 2]}, "no column is left"),
        (HOUSES + "4,30.5\n", {"target": 3}, "line 5 has 2 cells where the table has 4"),
        (HOUSES + "4,30,5,1,80\n" + HOUSES[20:], {"target": 3}, "line 5 has 5 cells"),
        (HOUSES + HOUSES, {"target": 3}, "row 4 (line 5) holds 'price'"),
        ("1.5,2\n3.5,4,5\n6.5,7,9\n", {"target": 2}, "line 1 has 2 cells"),
        ("1.5,oops,3\n3.5,4,5\n6.5,7,9\n", {"target": 2}, "mixes text and numbers"),
        ("a,b,y\n1.5,oops,3\n3.5,4,5\n6.5,7,9\n", {}, "column b, row 1 (line 2)"),
        ("a,y\n1.5,2\n2,5,3\n4.5,1\n5.5,1\n", {}, "line 3 has 3 cells"),
        ("a;y\n1.5;2.5\n2,5;3.5\n", {}, "holds '2,5'"),
        ('a,y,t\n1.5,2,"x\n2.5,3,y\n', {"drop": "t"}, "from line 2 on are malformed"),
        ("a,y\n0x1F,2\n1_000,3\n2.5,1\n3.5,1\n", {}, "holds '0x1F'"),
        ("a,y\n", {}, "no rows"),
        ("\n\n", {}, "no rows"),
        ("<html>\n<body>Not found</body>\n</html>\n", {}, "data.path="),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", {}, "Save it as xlsx"),
        (bytes(range(256)), {}, "Save it as CSV"),
        (b"a,y\n1.5,\xe9\n", {"encoding": "utf-8"}, "data.encoding"),
    ],
)
def test_mistakes(file, text, settings, phrase):
    refused(file(text, **settings), phrase)


def test_text_is_placed_rightly_beyond_the_first_batch(file):
    text = 'a,y,t\n1.5,2,"two\nlines"\n' + "1.5,2,x\n" * 30_000 + "oops,2,x\n"
    refused(file(text, drop="t"), "column a, row 30002 (line 30004) holds 'oops'")


@pytest.mark.parametrize("mark", ",; ")
def test_times_of_day_are_not_libsvm(file, mark):
    text = "12:30,1.5,2\n12:45,2.5,3\n".replace(",", mark)
    assert first_row(file(text, target=2, drop=0)) == ([1.5], [2])


def test_a_year_given_as_a_number_names_its_column(file):
    assert first_row(file("a,2019,2020\n1.5,2,3\n", target=2019)) == ([1.5, 3], [2])


def test_paths_that_are_no_file(tmp_path):
    refused(File(tmp_path / "absent.csv"), "No such file", "absent.csv")
    refused(File(tmp_path), "folder")


@pytest.mark.parametrize(
    "settings",
    [
        {"path": None},
        {"target": []},
        {"target": 1.5},
        {"drop": [True]},
        {"missing": "mean"},
        {"classes": ["a"]},
        {"categorical": "ordinal"},
        {"keep": [True]},
        {"copies": "drop"},
        {"group": ["a", "b"]},
        {"header": "yes"},
        {"skip_rows": -1},
        {"delimiter": "colon"},
        {"encoding": "rot13"},
        {"scale": "minmax"},
    ],
)
def test_bad_settings_are_refused_on_construction(settings):
    with pytest.raises(KrbenchError, match=f"data.{next(iter(settings))}"):
        File(**{"path": "mine.csv"} | settings)
