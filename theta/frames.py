"""pandas and Polars frames, to and from Parquet. Neither library is imported until it is used."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import IO, Any, Literal

from theta.errors import Document, ThetaError

Kind = Literal["pandas", "polars"]
MAX_WARNINGS = 10


def kind_of(data: object) -> Kind | None:
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
        return "pandas"
    polars = sys.modules.get("polars")
    return "polars" if polars and isinstance(data, polars.DataFrame | polars.LazyFrame) else None


def write(frame: Any, file: IO[bytes]) -> None:
    if kind_of(frame) == "polars":
        frame.lazy().sink_parquet(file)
        return
    import pyarrow as pa
    from pyarrow import parquet

    columns = [_as_arrow(cells) for _, cells in frame.items()]
    parquet.write_table(pa.table(columns, names=[str(name) for name in frame.columns]), file)


def _as_arrow(cells: Any) -> Any:
    import pyarrow as pa

    try:
        return pa.array(cells, from_pandas=True)
    except pa.ArrowException, OverflowError, TypeError:
        # Arrow has no type for a mixture such as 1 and "n/a". As text, it is read as a CSV's is.
        return pa.array(cells.astype(object).astype("string"), from_pandas=True)


def read(file: IO[bytes], kind: Kind) -> Any:
    if kind == "pandas":
        import pandas

        return pandas.read_parquet(file)
    import polars

    return polars.read_parquet(file)


def check_kept(frame: Any, keep: Sequence[Any]) -> None:
    names = frame.columns if kind_of(frame) == "pandas" else frame.collect_schema()
    for name in keep:
        if name not in names:
            raise ThetaError("invalid_option", f"'keep' names {name!r}, which the frame lacks.")


def beside(frame: Any, keep: Sequence[Any], answers: Any) -> Any:
    """The kept columns never leave the process, so their types and the index are as they were."""
    if repeated := [name for name in keep if name in answers.columns]:
        detail = f"'keep' cannot hold {repeated[0]!r}: the reply has such a column."
        raise ThetaError("invalid_option", detail)
    if kind_of(frame) == "pandas":
        import pandas

        return pandas.concat([frame[list(keep)], answers.set_axis(frame.index)], axis=1)
    return answers.select(*map(frame.get_column, keep), *answers.get_columns())


def row_notices(answers: Any) -> Iterator[Document]:
    """The `warnings` column in brief, since nobody reads it unprompted."""
    marks = answers["warnings"]
    marks = marks.dropna() if kind_of(answers) == "pandas" else marks.drop_nulls()
    for mark, rows in Counter(marks.to_list()).most_common(MAX_WARNINGS):
        detail = f"The `warnings` column marks {rows:,} of {len(answers):,} rows with {mark!r}."
        yield {"code": mark.partition(":")[0], "detail": detail}
