"""Every type of pandas, Polars and Arrow comes back with equal values, or is refused by the column's name."""

import datetime as dt
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import lakebed
from support.rows import assert_same_rows

DAY = dt.date(1969, 12, 31)
MOMENT = dt.datetime(1969, 12, 31, 23, 59, 58)
FINE = MOMENT.replace(microsecond=123456)
INSTANT = FINE.replace(tzinfo=dt.UTC)
CLOCK = dt.time(23, 59, 58)
UUID = uuid.UUID(int=2**127 + 5)
FLOATS = [1.5, float("inf"), -0.0]
TEXTS = ["", "é\0😀", "a long text that no view holds inline"]
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]


def limits(name):
    return [int(np.iinfo(name).min), int(np.iinfo(name).max)]


def arrow(kind, values):
    return f"arrow {kind}", lambda: pa.table({"tested": pa.array([*values, None], kind)}), [*values, None]


def arrow_array(array):
    return f"arrow {array.type}", lambda: pa.table({"tested": array}), array.to_pylist()


def polars(kind, values):
    return f"polars {kind}", lambda: pl.DataFrame({"tested": pl.Series([*values, None], dtype=kind)}), [*values, None]


def pandas(kind, values, nullable=True):
    values = [*values, None] if nullable else values
    return f"pandas {kind} {values[0]!r}", lambda: pd.DataFrame({"tested": pd.Series(values, dtype=kind)}), values


STORED = [
    *(arrow(pa.type_for_alias(name), limits(name)) for name in INTEGERS),
    *(arrow(kind, [*FLOATS, float("nan")]) for kind in (pa.float32(), pa.float64())),
    *(arrow(kind, TEXTS) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    *(arrow(kind, [b"\xff\0"]) for kind in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(2))),
    *(arrow(kind(9, 2), [Decimal("-9999999.99")]) for kind in (pa.decimal32, pa.decimal64, pa.decimal128)),
    arrow(pa.decimal128(38, 0), [Decimal(10**38 - 1)]),
    arrow(pa.bool_(), [True, False]),
    *(arrow(kind, [DAY]) for kind in (pa.date32(), pa.date64())),
    *(arrow(pa.timestamp(unit), [MOMENT]) for unit in ("s", "ms", "us", "ns")),
    *(arrow(pa.timestamp(unit, "Asia/Kolkata"), [MOMENT.replace(tzinfo=dt.UTC)]) for unit in ("s", "ms", "us", "ns")),
    *(arrow(kind(pa.int64()), [[1, None], []]) for kind in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)),
    arrow(pa.list_(pa.int64(), 2), [[1, None]]),
    arrow(pa.struct({"a": pa.uint8(), "b": pa.list_(pa.timestamp("ns"))}), [{"a": 255, "b": [FINE]}]),
    arrow(pa.map_(pa.string(), pa.uint64()), [[("k", 2**64 - 1)]]),
    arrow(pa.dictionary(pa.int8(), pa.string()), TEXTS),
    arrow(pa.run_end_encoded(pa.int32(), pa.int64()), [7, 7, 8]),
    arrow(pa.json_(), ['{"a": 1}']),
    arrow_array(pa.array([UUID.bytes, None], pa.uuid())),
    *(polars(getattr(pl, name.title().replace("Ui", "UI")), limits(name)) for name in INTEGERS),
    *(polars(kind, [*FLOATS, float("nan")]) for kind in (pl.Float32, pl.Float64)),
    *(polars(kind, TEXTS) for kind in (pl.String, pl.Categorical, pl.Enum(TEXTS))),
    *(polars(pl.Datetime(unit), [MOMENT]) for unit in ("ms", "us", "ns")),
    polars(pl.Datetime("ns", "Europe/Oslo"), [INSTANT]),
    polars(pl.Boolean, [True]),
    polars(pl.Binary, [b"\xff"]),
    polars(pl.Date, [DAY]),
    polars(pl.Decimal(20, 3), [Decimal("1.001")]),
    polars(pl.List(pl.String), [TEXTS]),
    polars(pl.Array(pl.Int8, 2), [[1, 2]]),
    polars(pl.Struct({"a": pl.Int8}), [{"a": 1}]),
    *(pandas(name, limits(name), nullable=False) for name in INTEGERS),
    *(pandas(name.title().replace("Ui", "UI"), limits(name)) for name in INTEGERS),
    *(pandas(kind, FLOATS) for kind in ("float32", "float64", "Float32", "Float64")),
    *(pandas(kind, TEXTS) for kind in ("str", "string[python]", "string[pyarrow]", "category", object)),
    *(pandas(f"datetime64[{unit}]", [MOMENT]) for unit in ("s", "ms", "us", "ns")),
    *(pandas(f"datetime64[{unit}, Europe/Oslo]", [INSTANT]) for unit in ("us", "ns")),
    pandas("bool", [True, False], nullable=False),
    pandas("boolean", [True]),
    pandas("category", [3, 1]),
    pandas("int64[pyarrow]", [2**62 + 1]),
    *(
        pandas(object, [value])
        for value in (2**62 + 1, True, b"\xff", DAY, FINE, INSTANT, Decimal("0.10"), [1, 2], {"a": 1}, UUID)
    ),
]

# What one format or both cannot hold, or DuckDB cannot read.
DOUBTFUL = [
    arrow(pa.null(), []),
    arrow(pa.float16(), [1.5]),
    arrow(pa.decimal256(20, 2), [Decimal("1.25")]),
    arrow(pa.decimal256(60, 0), [Decimal(10**59)]),
    arrow(pa.decimal128(5, -2), [Decimal(1200)]),
    arrow_array(pa.array([123], pa.decimal128(3, 0)).view(pa.decimal128(3, 5))),
    *(arrow(kind, [CLOCK]) for kind in (pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns"))),
    *(arrow(pa.duration(unit), [dt.timedelta(days=40, seconds=1)]) for unit in ("s", "ms", "us", "ns")),
    arrow(pa.month_day_nano_interval(), [pa.MonthDayNano([1, 2, 3])]),
    arrow(pa.timestamp("ns"), [pd.Timestamp(1)]),
    arrow(pa.timestamp("ns", "UTC"), [pd.Timestamp(1, tz="UTC")]),
    arrow(pa.list_(pa.timestamp("ns")), [[pd.Timestamp(1)]]),
    arrow(pa.list_(pa.null()), [[]]),
    arrow(pa.struct([]), [{}]),
    arrow(pa.map_(pa.string(), pa.int8()), [[("k", 1), ("k", 2)]]),
    arrow_array(pa.UnionArray.from_sparse(pa.array([0, 1], pa.int8()), [pa.array([1, 2]), pa.array(["a", "b"])])),
    arrow_array(
        pa.UnionArray.from_dense(pa.array([0], pa.int8()), pa.array([0], pa.int32()), [pa.array([1]), pa.array(["a"])])
    ),
    arrow_array(pa.ExtensionArray.from_storage(pa.bool8(), pa.array([1, 0], pa.int8()))),
    arrow_array(pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((1, 2, 2)))),
    *(polars(kind, [2**100]) for kind in (pl.Int128, pl.UInt128)),
    polars(pl.Float16, [1.5]),
    polars(pl.Time, [CLOCK]),
    polars(pl.Duration("ns"), [dt.timedelta(1)]),
    polars(pl.Null, []),
    polars(pl.Object, [object()]),
    pandas("float16", [1.5]),
    pandas("longdouble", [1.5]),
    pandas("complex128", [1j], nullable=False),
    pandas("timedelta64[ns]", [pd.Timedelta(1)]),
    pandas("datetime64[ns]", [pd.Timestamp(1)]),
    pandas("datetime64[ns, UTC]", [pd.Timestamp(1, tz="UTC")]),
    pandas("period[M]", [pd.Period("2026-06")]),
    pandas("interval", [pd.Interval(0.5, 1.5)]),
    pandas("Sparse[int64]", [0, 1], nullable=False),
    pandas("S2", [b"\xff1"], nullable=False),
    pandas("category", [DAY]),
    *(
        pandas(object, values)
        for values in (
            [None],
            [CLOCK],
            [2**70],
            [1, "a"],
            [2**62 + 1, 0.5],
            [DAY, FINE],
            [FINE, INSTANT],
            [pd.Timestamp(1)],
            [[DAY, FINE]],
            [{"a": pd.Timestamp(1)}],
            [b"\xff", "a"],
            ["\ud800"],
            [CLOCK.replace(tzinfo=dt.UTC)],
            [object()],
        )
    ),
]


def cases(listed):
    return pytest.mark.parametrize(("make", "values"), [case[1:] for case in listed], ids=[case[0] for case in listed])


def assert_comes_back(path, fmt, data, values):
    lakebed.write(path, data, format=fmt)
    assert_same_rows(lakebed.read(path), [(value,) for value in values])


@cases(STORED)
def test_comes_back_equal(tmp_path, fmt, make, values):
    assert_comes_back(tmp_path, fmt, make(), values)
    lakebed.write(tmp_path, [make()], "append")
    assert_same_rows(lakebed.read(tmp_path), [(value,) for value in values * 2])


@cases(DOUBTFUL)
@pytest.mark.parametrize("in_batches", [False, True])
def test_comes_back_equal_or_is_refused_by_name(tmp_path, fmt, make, values, in_batches):
    try:
        assert_comes_back(tmp_path, fmt, [make()] if in_batches else make(), values)
    except lakebed.SchemaError as refusal:
        assert "tested" in str(refusal)
        with pytest.raises(lakebed.NotFoundError):
            lakebed.read(tmp_path)
