"""Writes the Parquet fixtures with pyarrow, and the same table as CSV."""

import csv
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ROWS = range(12)
HERE = Path(__file__).parent
times = [datetime(2024, 2, 28, 23, tzinfo=UTC) + timedelta(hours=row // 2) for row in ROWS]
table = pa.table(
    {
        "time": pa.array(times, pa.timestamp("ns", "UTC")),
        "day": pa.array([time.date() for time in times]),
        "clock": pa.array([time.time() for time in times]),
        "site": pa.array(["north", "süd"] * 6).dictionary_encode(),
        "double": [None if row == 3 else row / 7 for row in ROWS],
        "single": pa.array([row / 4 for row in ROWS], pa.float32()),
        "half": pa.array([row / 8 for row in ROWS], pa.float32()).cast(pa.float16()),
        "small": pa.array([None if row == 0 else row % 5 - 2 for row in ROWS], pa.int8()),
        "large": pa.array([4_000_000_000 + row % 3 for row in ROWS], pa.uint32()),
        "money": pa.array([Decimal(row * 37 - 101) / 100 for row in ROWS], pa.decimal128(9, 2)),
        "open": [None if row == 5 else row % 3 == 0 for row in ROWS],
        "y": [row * 1.1 for row in ROWS],
    }
)
with (HERE / "types.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, table.column_names, lineterminator="\n")
    writer.writeheader()
    writer.writerows(table.to_pylist())
table = table.append_column("list", pa.array([[row] * 2 for row in ROWS]))
common = {"write_statistics": False, "store_schema": False}
pq.write_table(table, HERE / "snappy.parquet", row_group_size=7, **common)
pq.write_table(
    table, HERE / "zstd-int96.parquet", compression="zstd", use_deprecated_int96_timestamps=True, **common
)
