"""`lakebed import`"""

import gzip
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.tables import columns, files_under

CLEAN = 'id,name,day,amount\n1,"Smith, Zoë",2026-06-01,1234.5\n2,,2026-06-13,-2\n'
ROWS = [(1, "Smith, Zoë", date(2026, 6, 1), 1234.5), (2, None, date(2026, 6, 13), -2.0)]
JSON_ROWS = [
    '{"id": 1, "name": "Smith, Zoë", "day": "2026-06-01", "amount": 1234.5}',
    '{"id": 2, "day": "2026-06-13", "amount": -2}',
]
GERMAN = "id;name;day;amount\n1;Smith, Zoë;01.06.2026;1.234,5\n2;;13.06.2026;-2\n"


@pytest.fixture
def load(cli, tmp_path):
    """Imports a file with this name and content into table `t`, and returns the error, if any."""

    def run(content, *options, name="a.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        result = cli("import", name, "t", *options)
        assert result.returncode == (1 if result.stderr else 0)
        return result.stderr

    return run


def test_loads_each_kind_of_file_into_one_table(load, fmt, warehouse):
    assert not load(CLEAN, "--using", fmt, "--partition-by", "day")
    assert not load("\n".join(JSON_ROWS), name="a.jsonl")
    assert not load(f"[{','.join(JSON_ROWS)}]", name="a.json")
    assert not load(gzip.compress(CLEAN.encode()), name="it's [a] *.CSV.gz")
    parquet = pa.BufferOutputStream()
    pq.write_table(pa.table({"amount": [1], "id": pa.array([3], pa.int8())}), parquet)
    assert not load(parquet.getvalue().to_pybytes(), name="a.parquet")
    assert_same_rows(read_with_peer(fmt, warehouse / "default" / "t"), [*ROWS * 4, (3, None, None, 1.0)])


def test_parquet_files_of_different_types_are_joined_only_without_loss(cli, con, fmt, tmp_path):
    for name, value in {"fraction": 0.5, "small": 7, "large": 2**53 + 1}.items():
        pq.write_table(pa.table({"n": [value]}), tmp_path / f"{name}.parquet")
    refused = cli("import", "fraction.parquet", "large.parquet", "t", "--using", fmt)
    assert refused.returncode == 1 and "9007199254740993" in refused.stderr
    assert cli("import", "fraction.parquet", "small.parquet", "t", "--using", fmt).returncode == 0
    assert_same_rows(con.sql("FROM t"), [(0.5,), (7.0,)])


SAME = {
    "Windows": ("\ufeff" + CLEAN.replace("\n", "\r\n"),),
    "tabs": (CLEAN.replace(",", "\t").replace("Smith\t", "Smith,"),),
    "a delimiter line": ("sep=|\n" + CLEAN.replace(",", "|").replace("Smith|", "Smith,"),),
    "all quoted": ('"id","name","day","amount"\n"1","Smith, Zoë","2026-06-01","1234.5"\n"2","","2026-06-13","-2"',),
    "empty rows and columns": (CLEAN.replace("\n", ",\n") + ",,,,\n\n",),
    "spaces": (CLEAN.replace(",2026", ", 2026").replace("-2\n", "-2 \n"),),
    "a title": ("Orders\n" + CLEAN, "--skip", "1"),
    "a total": (CLEAN + "Total,,,1232.5\n", "--footer", "1"),
    "no names": (CLEAN.partition("\n")[2], "--names", "id,name,day,amount"),
    "n/a": (CLEAN.replace(",,", ",n/a,"), "--null", "n/a"),
    "German": (GERMAN, "--decimal", ",", "--thousands", ".", "--date-format", "%d.%m.%Y"),
    "Latin-1": (CLEAN.encode("latin-1"), "--encoding", "latin-1"),
    "a line of spaces": (CLEAN.replace("\n2", "\n  \n2"),),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 2),),
    "UTF-16": (CLEAN.encode("utf-16"), "--encoding", "utf-16"),
}


@pytest.mark.parametrize("form", SAME)
def test_other_forms_give_the_same_rows(load, con, form):
    assert not load(*SAME[form])
    assert columns(con) == [("id", "BIGINT"), ("name", "VARCHAR"), ("day", "DATE"), ("amount", "DOUBLE")]
    assert_same_rows(con.table("t"), ROWS)


REFUSED = {
    "--skip": "Orders\n" + CLEAN,
    "--footer 1": CLEAN + "Total,,,1232.5\n",
    "--names": CLEAN.partition("\n")[2].replace(",,", ",x,"),
    "'n/a' in data row 3 of a.csv": CLEAN + "3,x,2026-06-14,n/a\n",
    "--date-format '%d/%m/%Y' or --date-format '%m/%d/%Y'": "day\n01/02/2026\n",
    "--decimal ','": GERMAN.replace(".06.", ""),
    "a point between thousands": "id;amount\n1;1.234\n",
    "--time-zone": "at\n2026-06-01 12:00:00Z\n2026-06-01 13:00:00\n",
    "--encoding": CLEAN.encode("latin-1"),
    "Name the file's encoding": CLEAN.encode("utf-16"),
    "Expected Number of Columns: 4 Found: 2": CLEAN + "3,x\n",
    "A quote is left open": CLEAN + '3,"x\n4,y\n',
    "names column id twice": "id,ID\n1,2\n",
    "a.csv is empty": "",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_doubtful_file_is_refused_with_the_cause(load, warehouse, cause):
    assert cause in load(REFUSED[cause])
    assert not files_under(warehouse)


def test_mending_line_ends_leaves_quoted_text_alone(load, con, fmt):
    assert not load('id,note\r\n1,5" disk\n \n2,"a\r\n  \r\n""b""\r\n"\r\n3,c', "--using", fmt)
    assert_same_rows(con.table("t"), [(1, '5" disk'), (2, 'a\r\n  \r\n"b"\r\n'), (3, "c")])


@pytest.mark.parametrize(("encoding", "word"), [("cp1252", "“5 €”"), ("shift_jis", "東京都庁")])
def test_any_encoding_is_read_across_blocks(load, con, encoding, word):
    text = "id,word\n" + f"10,{word * 50}\n" * 5_000
    assert not load(gzip.compress(text.encode(encoding)), "--encoding", encoding, name="a.csv.gz")
    assert con.sql("SELECT word, count(*) FROM t GROUP BY ALL").fetchall() == [(word * 50, 5_000)]


def test_a_wrong_encoding_is_named(load, warehouse):
    assert "There is no encoding klingon" in load(CLEAN, "--encoding", "klingon")
    assert "a.csv is not in utf-16" in load(CLEAN.encode("utf-16")[:-1], "--encoding", "utf-16")
    assert "goes after --using" in load(CLEAN, "--format", "iceberg")
    assert not files_under(warehouse)


def test_a_value_far_down_decides_the_type(load, con):
    rows = "".join(f"{n},{n},{n},true\n" for n in range(30_000))
    assert not load(f"amount,zip,wide,flag\n{rows}0.5,08001,12345678901234567890.5,FALSE\n")
    last = (0.5, "08001", Decimal("12345678901234567890.5"), False)
    assert_same_rows(con.sql("FROM t WHERE NOT flag"), [last])


def test_json_keeps_its_values(load, con):
    record = '{"n": 123456789012345678901234, "at": "2026-06-01T14:00:00+02:00", "zip": "1", "o": {"d": "01-02-2026"}}'
    assert not load(record, name="a.json")
    noon = datetime(2026, 6, 1, 12, tzinfo=UTC)
    assert_same_rows(con.table("t"), [(Decimal("123456789012345678901234"), noon, "1", {"d": "01-02-2026"})])
    assert "Key m has values of several types" in load('{"m": 1}\n{"m": "a"}', name="a.json")
    assert "Malformed JSON" in load('{"zip": "2"}\n{"zip": ', name="a.json")


def test_the_table_gives_the_types_and_takes_no_changed_value(load, con, fmt, warehouse):
    con.execute(f"CREATE TABLE t (zip VARCHAR, price DECIMAL(5, 2), n INT) USING {fmt}")
    assert not load("N,zip,price\n1.0,1,0.10\n")
    before = files_under(warehouse)
    assert "Column price" in load("price\n0.125\n")
    assert "Column n" in load("n\n1.5\n")
    assert "--merge-schema" in load("n,note\n2,x\n")
    assert "already exists" in load("n\n2\n", "--mode", "error")
    assert files_under(warehouse) == before
    assert not load("n,note\n2,3\n", "--merge-schema", "--type", "note=VARCHAR")
    assert_same_rows(con.table("t"), [("1", Decimal("0.10"), 1, None), (None, None, 2, "3")])
    assert not load("n\n3\n", "--mode", "overwrite")
    assert_same_rows(con.sql("SELECT n FROM t"), [(3,)])


@pytest.mark.interop
def test_reads_files_on_s3(bucket, cli, con):
    con.execute(f"COPY (SELECT 1 AS id) TO '{bucket}/a.csv'")
    assert cli("import", f"{bucket}/*.csv", "t").returncode == 0
    assert_same_rows(con.table("t"), [(1,)])


def test_files_patterns_and_standard_input_land_in_one_commit(cli, con, tmp_path):
    (tmp_path / "1.csv").write_text("id,name\n1,a\n")
    (tmp_path / "2.csv").write_text("name,id\nb,2\n")
    assert "There is no file 3.csv" in cli("import", "1.csv", "3.csv", "t").stderr
    assert "The last argument names the table" in cli("import", "1.csv", "2.csv").stderr
    assert cli("import", "*.csv", "-", "./by/path", "--as", "csv", input="id\n3\n").stdout.startswith("3 rows")
    assert_same_rows(con.sql(f"FROM delta.`{tmp_path}/by/path`"), [(1, "a"), (2, "b"), (3, None)])
    assert len(con.sql(f"DESCRIBE HISTORY delta.`{tmp_path}/by/path`").fetchall()) == 1
