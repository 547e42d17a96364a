"""Models whose session is the polars module."""

from __future__ import annotations

import polars as pl
from tenon_host import Host, ModelError, literal, quote, type_name


class Runtime:
    session = pl

    def __init__(self, host: Host) -> None:
        self._host = host
        self._loaded: dict[str, pl.LazyFrame] = {}

    def load(self, name: str) -> pl.LazyFrame:
        if name not in self._loaded:
            files = self._host.export(self._host.select_from(name))
            self._loaded[name] = pl.scan_parquet(files, glob=False, hive_partitioning=False)
        return self._loaded[name]

    def save(self, result: object) -> str:
        if not isinstance(result, (pl.DataFrame, pl.LazyFrame)):
            raise ModelError(
                f"the function returned {type_name(result)}, and must return a Polars LazyFrame or DataFrame",
                "convert other frames with polars.from_pandas or polars.from_arrow",
            )
        frame = result.lazy()
        schema = frame.collect_schema()
        check(schema)
        file = self._host.result_file()
        # Parquet has no wider integer than a decimal.
        frame.cast({pl.Int128: pl.Decimal(38, 0)}).sink_parquet(file, compression="lz4", statistics=False)
        columns = ", ".join(f"#{place} as {quote(name)}" for place, name in enumerate(schema, 1))
        return f"select {columns} from read_parquet({literal(file)}, hive_partitioning = false)"

    def close(self) -> None:
        self._loaded.clear()


def check(schema: pl.Schema) -> None:
    """Refuses the frames that SQL would read as something else."""
    if not schema:
        raise ModelError("the function returned a frame with no columns")
    seen: dict[str, str] = {}
    for name, dtype in schema.items():
        if seen.setdefault(name.lower(), name) != name:
            raise ModelError(f"the columns {seen[name.lower()]!r} and {name!r} differ only in case", "rename one")
        if holds_duration(dtype):
            raise ModelError(
                f"the column {name!r} holds durations, which a table cannot store",
                "turn them into numbers, as with .dt.total_seconds()",
            )


def holds_duration(dtype: object) -> bool:
    if isinstance(dtype, (pl.List, pl.Array)):
        return holds_duration(dtype.inner)
    if isinstance(dtype, pl.Struct):
        return any(holds_duration(field.dtype) for field in dtype.fields)
    return isinstance(dtype, pl.Duration)
