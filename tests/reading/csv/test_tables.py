"""Tables as people save them."""

import io

import pytest

from streamtar.core.settings import Settings
from streamtar.errors import InputError
from streamtar.reading import Limits, files, read_file
from tests.reading.oracle import SETTINGS, events, outcomes, read

SAVED = {
    "clean": 'city,size,y\n"Paris, TX",1200,1.5\nNA,,2\n',
    "crlf, no last newline": 'city,size,y\r\n"Paris, TX",1200,1.5\r\nNA,,2',
    "cr": 'city,size,y\r"Paris, TX",1200,1.5\rNA,,2\r',
    "byte-order mark": '\ufeff"city",size,y\n"Paris, TX",1200,1.5\nNA,?,2\n',
    "tabs": "city\tsize\ty\nParis, TX\t1200\t1.5\nNA\tNULL\t2\n",
    "decimal commas": "city;size;y\nParis, TX;1200;1,5\nNA;;2\n",
    "thousands with dots": "city;size;y\nParis, TX;1.200;1,5\nNA;;2\n",
    "thousands with spaces": "city;size;y\nParis, TX;1\u202f200;1,5\nNA;;2\n",
    "thousands with commas": 'city,size,y\n"Paris, TX","1,200",1.5\nNA,,2\n',
    "quoted decimal commas": 'city,size,y\n"Paris, TX",1200,"1,5"\nNA,,2\n',
    "title": 'Report, May\n\nby city,,\ncity,size,y\n"Paris, TX",1200,1.5\nNA,,2\n',
    "separator hint": "sep=;\ncity;size;y\nParis, TX;1200;1.5\nNA;;2\n",
    "empty rows": '\ncity,size,y\n\n"Paris, TX",1200,1.5\n,,\n  \nNA,,2\n,,\n',
    "padded": 'city , size , Y \n "Paris, TX" , 1200 , 1.5\n NA , , 2\n',
    "separator after rows": 'city,size,y\n"Paris, TX",1200,1.5,\nNA,,2,\n',
    "separator after header": 'city,size,y,\n"Paris, TX",1200,1.5\nNA,,2\n',
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_reads_like_a_clean_one(name):
    wanted = [{"city": "Paris, TX", "size": 1200}, {"city": "NA"}]
    reading = read(SAVED[name])
    assert (events(reading), outcomes(reading), reading.causes) == (wanted, [1.5, 2], {})
    assert events(read(SAVED[name].replace("y\n", "q\n"), goals_required=False))[0]["size"] == 1200


@pytest.mark.parametrize("bad", [b"5", b"5,a,b", b'5,"open', b"5,caf\xe9"])
@pytest.mark.parametrize("chunk", [64, 2**20])
def test_a_bad_row_costs_only_itself(bad, chunk, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", chunk)
    lines = [b'%d,"x\ny"' % row if row % 40 == 39 else b"%d,x" % row for row in range(100)]
    readings = list(read_file(io.BytesIO(b"\n".join([b"y,a", *lines[:30], bad, *lines[30:]])), SETTINGS))
    assert outcomes(*readings) == list(range(100))
    assert [problem.row for reading in readings for problem in reading.problems] == [31]


def test_a_quote_inside_a_cell_is_text():
    assert events(read('y,a\n1,5" disk\n2,3" disk\n')) == [{"a": '5" disk'}, {"a": '3" disk'}]


def test_an_ambiguous_number_is_refused_by_name():
    with pytest.raises(InputError, match="'1,234' in column 'size' may have a decimal comma"):
        read("y\tsize\n1\t1,234\n")


def test_decimal_commas_leave_other_text_alone():
    settings = Settings.of(goals={"y": "min"}, types={"code": "category"})
    found = events(read("y;ip;version;code\n1,5;192.168.100.200;1.25;1,5\n", settings))
    assert found == [{"ip": "192.168.100.200", "version": 1.25, "code": "1,5"}]


@pytest.mark.parametrize("cell", ["\u22123.75", "(3.75)", "3.75-", '"-3,75"'])
def test_negatives_as_ledgers_write_them(cell):
    assert outcomes(read(f"a,y\nx,1\nx,{cell}\n")) == [1, -3.75]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("01/03/2024", "14/03/2024 17:05"),
        ("3/1/2024", "3/14/2024 5:05:00 PM"),
        ("01.03.2024", "14.03.2024 17:05"),
        ("2024/03/01", "2024/3/14 17:05"),
        ("1 Mar 2024", "14-Mar-2024 17:05"),
    ],
)
def test_dates_as_spreadsheets_write_them(first, second):
    assert events(read(f"y,t\n1,{first}\n2,{second}")) == events(read("y,t\n1,2024-03-01\n2,2024-03-14T17:05"))


def test_an_ambiguous_date_is_refused_only_as_the_time_field():
    assert events(read("y,t\n1,01/02/2024\n")) == [{"t": "01/02/2024"}]
    for day_first, iso in ((True, "2024-02-01"), (False, "2024-01-02")):
        settings = Settings.of(goals={"y": "min"}, time_field="t", day_first=day_first)
        for body in ("y,t\n1,01/02/2024\n", '{"y": 1, "t": "01/02/2024"}'):
            assert events(read(body, settings)) == events(read(f"y,t\n1,{iso}\n"))
    with pytest.raises(InputError, match="'01/02/2024' in column 't' may have its day or its month first"):
        read("y,t\n1,01/02/2024\n", Settings.of(goals={"y": "min"}, time_field="t"))
    settings = Settings.of(goals={"y": "min"}, types={"t": "category"})
    assert events(read("y,t\n1,01/02/2024\n", settings)) == [{"t": "01/02/2024"}]


@pytest.mark.parametrize(
    ("table", "mark", "wanted"),
    [
        ('a,y\nx,"1,234"\nx,"1,5"\n', ",", 1.234),
        ("a;y\nx;1,234\nx;1,234.5\n", ".", 1234),
        ("a\ty\nx\t1.234\nx\t1,5\n", ",", 1234),
    ],
)
def test_a_number_in_doubt_cannot_change_its_meaning_between_batches(table, mark, wanted):
    with pytest.raises(InputError, match="set decimal_mark"):
        read(table)
    settings = Settings.of(goals={"y": "min"}, decimal_mark=mark)
    first_row = "".join(table.splitlines(keepends=True)[:2])
    assert outcomes(read(table, settings))[0] == outcomes(read(first_row, settings))[0] == wanted
    assert outcomes(*read_file(io.BytesIO(table.encode()), Settings.of(goals={"y": "min"})))[0] == wanted


def test_a_total_under_the_rows_is_skipped():
    assert read("a,y\nx,1\nz,2\nTotal,3\n").causes == {"the row is a total": 1}
    assert outcomes(read("a,y\ntotal,1\npartial,2\ntotal,3\n")) == [1, 2, 3]


def test_repeated_and_empty_names_are_told_apart():
    assert events(read(",id,id,y\n0,a,b,1\n")) == [{"column 1": 0, "id": "a", "id (2)": "b"}]
    assert events(read("id,id,y\na,b,1\n", Settings.of(goals={"y": "min"}, ignore=["id"]))) == [{}]
    with pytest.raises(InputError, match="two columns are named 'y'"):
        read("y,y\n1,2\n")


def test_lines_inside_quotes_are_not_rows():
    table = b"y,trace\n" + b'1,"at a\nat b\nat c"\n' * 10
    assert len(read(table, limits=Limits(max_rows=10)).batch) == 10
    with pytest.raises(InputError, match="rows"):
        read(table, limits=Limits(max_rows=9))


def test_a_table_in_another_charset_is_refused_rather_than_thinned():
    table = "city,y\nKöln,1\nBonn,2\nMünchen,3\n".encode("cp1252")
    with pytest.raises(InputError, match="declare its charset"):
        read(table)
    assert len(read(table, content_type="text/csv; charset=windows-1252").batch) == 3


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (["12.5%", "-7 %", "0.5", "100%"], [0.125, -0.07, 0.5, 1]),
        (["12,5\u00a0%", "7%"], [0.125, 0.07]),
        (["$1,200.50", "($4.00)", "-$3", " $(2.00)", " $-   ", "$ 7"], [1200.5, -4, -3, -2, 0, 7]),
        (["1,50 €", "2.000,00 €", "-3 €", "- €"], [1.5, 2000, -3, 0]),
    ],
)
def test_money_and_percentages_are_numbers(cells, wanted):
    reading = read("a;y\n" + "".join(f"{cell};{cell}\n" for cell in cells))
    assert outcomes(reading) == [float(event["a"]) for event in events(reading)] == wanted


def test_text_with_a_unit_in_it_stays_as_it_is():
    found = events(read("a,b,y\n5%,$HOME,1\n6%,$PATH,1\nabout 7%,$1,1\n"))
    assert found == [{"a": 0.05, "b": "$HOME"}, {"a": 0.06, "b": "$PATH"}, {"a": "about 7%", "b": "$1"}]
    assert events(read("a,y\n$5,1\n$6,1\n10% off,1\n")) == [{"a": 5}, {"a": 6}, {"a": "10% off"}]


def test_two_currencies_in_a_column_are_refused():
    with pytest.raises(InputError, match=r"column 'a' mixes \$ and €"):
        read("a,y\n$5,1\n€5,2\n")


@pytest.mark.parametrize("cell", ["n/a", "<NA>", "NaT", "\\N", "#DIV/0!", "#VALUE!"])
def test_what_tools_write_for_no_value_is_no_class(cell):
    reading = read(f"a,y\n{cell},ok\n1,{cell}\n", Settings.of(goals={"y": {"best": "ok"}}))
    assert (events(reading), reading.causes) == ([{}], {"goal 'y' is missing": 1})


@pytest.mark.parametrize("header", ["a,y", '\ufeff"a","y"', "a, y"])
def test_the_header_of_a_joined_file_is_no_event(header):
    reading = read(f"{header}\n1,ok\n{header}\n2,y\n", Settings.of(goals={"y": {"best": "ok"}}))
    assert (outcomes(reading), reading.causes) == ([1, 0], {"the row repeats the header": 1})


@pytest.mark.parametrize("separator", " \t,")
def test_a_table_from_r_has_row_numbers_that_its_header_lacks(separator):
    reading = read('"a"|"y"\n"1"|"x z"|5\n"2"|"w"|6\n'.replace("|", separator))
    assert events(reading) == [{"column 1": 1, "a": "x z"}, {"column 1": 2, "a": "w"}]
    assert outcomes(reading) == [5, 6]


def test_an_hour_of_one_digit_late_in_a_column():
    rows = [f"1,2024-03-01 10:{minute:02}:00\n" for minute in range(40)]
    assert events(read("".join(["y,t\n", *rows, "1,2024-03-02 9:05:00\n"])))[-1]["t.hour"] == 9


def test_dots_between_semicolons_need_evidence():
    assert outcomes(read("a;y\nx;1.200\nx;1.200.000\nx;950\n")) == [1200, 1_200_000, 950]
    assert outcomes(read("a;y\n0.5;1.200\n")) == [1.2]
    with pytest.raises(InputError, match=r"'1\.200' in column 'y' may have a decimal point or a thousands"):
        read("a;y\nx;1.200 €\nx;950 €\n")
