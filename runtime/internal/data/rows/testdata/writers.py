"""Writes one table with each Parquet writer, into the folder that is given. expected.json has its rows."""

import datetime
import decimal
import json
import pathlib
import random
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

folder = pathlib.Path(sys.argv[1])
rng = random.Random(0)
N = 3000


def sometimes(value):
    return None if rng.random() < 0.1 else value


def column(make, type):
    return pa.array([sometimes(make()) for _ in range(N)], type)


table = pa.table({
    "small": column(lambda: rng.randint(-128, 127), pa.int8()),
    "hash": column(lambda: rng.randint(-2**31, 2**31 - 1), pa.int32()),
    "unsigned": column(lambda: rng.randint(0, 2**32 - 1), pa.uint32()),
    "long": column(lambda: rng.randint(-2**62, 2**62), pa.int64()),
    "huge": column(lambda: rng.randint(0, 2**64 - 1), pa.uint64()),
    "single": column(lambda: rng.gauss(0, 1), pa.float32()),
    "double": column(lambda: rng.gauss(0, 1e9), pa.float64()),
    "flag": column(lambda: rng.random() < 0.5, pa.bool_()),
    "town": column(lambda: rng.choice(["Köln", " Bonn ", "", "a\r\nb"]), pa.string()),
    "text": column(lambda: "wörd " * rng.randint(0, 9) + str(rng.random()), pa.string()),
    "price": column(lambda: decimal.Decimal(rng.randint(-99999, 99999)).scaleb(-2), pa.decimal128(9, 2)),
    "wide": column(lambda: decimal.Decimal(rng.randint(-10**20, 10**20)).scaleb(-3), pa.decimal128(30, 3)),
    "day": column(lambda: datetime.date(1960, 1, 1) + datetime.timedelta(rng.randint(0, 30000)), pa.date32()),
    "at": column(lambda: datetime.datetime(1965, 1, 1) + datetime.timedelta(seconds=rng.randint(0, 2 * 10**9)), pa.timestamp("us")),
    "words": column(lambda: [sometimes("w%d" % i) for i in range(rng.randint(0, 3))], pa.list_(pa.string())),
    "grid": column(lambda: [[rng.randint(-2**31, 2**31 - 1) for _ in range(rng.randint(0, 2))] for _ in range(rng.randint(0, 2))], pa.list_(pa.list_(pa.int32()))),
    "spans": column(lambda: [{"from": i, "tag": sometimes("x")} for i in range(rng.randint(0, 2))], pa.list_(pa.struct([("from", pa.int64()), ("tag", pa.string())]))),
    "image": column(lambda: {"path": sometimes("a.png"), "size": 3}, pa.struct([("path", pa.string()), ("size", pa.int64())])),
})


def expect(name, rows):
    plain = lambda v: float(v) if isinstance(v, decimal.Decimal) else v.isoformat()
    (folder / name).write_text(json.dumps(rows, default=plain))


expect("expected.json", table.to_pylist())
pq.write_table(table, folder / "pyarrow.parquet", row_group_size=1100, data_page_size=2000)
flat = table.drop_columns(["spans"])  # of lists of records, pages of version 2 miscount the nulls
expect("flat.json", flat.to_pylist())
pq.write_table(flat, folder / "pyarrow-v2.parquet", data_page_version="2.0", compression="zstd", use_dictionary=False,
               column_encoding={"hash": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY", "double": "BYTE_STREAM_SPLIT"})
frame = table.to_pandas(types_mapper=pd.ArrowDtype)
frame.index = pd.Index(np.arange(N)[::-1] ** 2)
frame.to_parquet(folder / "pandas.parquet", compression="gzip")
pl.from_arrow(table).write_parquet(folder / "polars.parquet", compression="lz4", row_group_size=1000)
duckdb.from_arrow(table).create("t")
for version in ("V1", "V2"):
    duckdb.sql(f"COPY t TO '{folder}/duckdb-{version}.parquet' (PARQUET_VERSION {version}, ROW_GROUP_SIZE 2048)")

halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
halves = halves[np.isfinite(halves)][::7]
pq.write_table(pa.table({"half": halves}), folder / "halves.parquet")
expect("halves.json", [{"half": float(x)} for x in halves])

parts = [{"n": 1, "city": "Oslo", "year": "2023"}, {"n": 2, "city": "São Paulo/SP", "year": "2024"}, {"n": 3, "city": None, "year": "2024"}]
pq.write_to_dataset(pa.Table.from_pylist(parts), folder / "parts", partition_cols=["city", "year"])
expect("parts.json", parts)
