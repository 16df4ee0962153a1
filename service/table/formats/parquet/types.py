"""Which of a Parquet file's columns hold cells, and how each type becomes numbers or text."""

import re
from base64 import b64decode
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from service.table.formats.source import EXACT_INTEGERS

_STRINGS = "string large_string string_view"
_SCALARS = "integer floating decimal boolean null date timestamp time"
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SECONDS_PER_DAY = 86_400
# Polars' calendar ends a little later. Databases write an endless date as the largest integer.
_MAX_DAYS = 90_000_000


def readable_fields(file: Any) -> list[Any]:
    """Arrow takes Parquet's ENUM for bytes, though it is text."""
    enums = {column.path for column in file.schema if column.logical_type.type == "ENUM"}
    fields = (
        field.with_type(pa.string())
        if field.name in enums and _is_one_of("binary", field.type)
        else field
        for field in file.schema_arrow
    )
    return list(filter(_is_readable, fields))


def categorical_names(file: Any) -> list[str]:
    """Arrow restores a dictionary only of strings, but its writer records all of them."""
    written = (file.metadata.metadata or {}).get(b"ARROW:schema")
    fields = pa.ipc.read_schema(pa.py_buffer(b64decode(written))) if written else ()
    enums = [column.path for column in file.schema if column.logical_type.type == "ENUM"]
    return enums + [
        field.name
        for field in fields
        if pa.types.is_dictionary(field.type) and not _is_one_of("date timestamp", field.type)
    ]


def is_in_utc(kind: Any) -> bool:
    return pa.types.is_timestamp(kind) and kind.tz in ("UTC", "Etc/UTC", "GMT", "Z", "+00:00")


def holds_strings(kind: Any) -> bool:
    if isinstance(kind, pa.BaseExtensionType):
        return isinstance(kind, pa.UuidType) or holds_strings(kind.storage_type)
    return _is_one_of(_STRINGS, kind)


def cells_of(array: Any) -> pl.Series:
    kind = array.type
    if pa.types.is_dictionary(kind):
        array.validate(full=True)
        return cells_of(array.dictionary).gather(pl.Series(array.indices))
    if isinstance(kind, pa.UuidType):
        digits = pl.Series(array.storage.cast(pa.binary())).bin.encode("hex")
        return digits.str.replace("(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    if isinstance(kind, pa.Bool8Type):
        return cells_of(array.storage.cast(pa.bool_()))
    if isinstance(kind, pa.BaseExtensionType):
        return cells_of(array.storage)
    if pa.types.is_binary(kind):
        return cells_of(array.cast(pa.string()))
    if pa.types.is_time(kind):
        return _times(array)
    if _is_one_of("date timestamp", kind):
        return _moments(array)
    if pa.types.is_decimal(kind):
        return _decimals(array)
    array.validate(full=True)
    series = pl.Series(array)
    is_number = series.dtype.is_float() or (series.dtype.is_integer() and _are_exact(series))
    return series.cast(pl.Float64 if is_number else pl.String)


def _is_readable(field: Any) -> bool:
    """Under an extension, a number may be a code: pandas stores January 2020 as 600."""
    if holds_strings(field.type) or isinstance(field.type, pa.Bool8Type):
        return True
    return _is_one_of(_SCALARS, field.type) and b"ARROW:extension:name" not in (
        field.metadata or ()
    )


def _is_one_of(kinds: str, kind: Any) -> bool:
    if pa.types.is_dictionary(kind):
        return _is_one_of(kinds, kind.value_type)
    return any(getattr(pa.types, f"is_{name}")(kind) for name in kinds.split())


def _decimals(array: Any) -> pl.Series:
    """Through text, which rounds once and holds any width. Long whole numbers keep their digits."""
    texts = pl.Series(array.cast(pa.string()))
    numbers = texts.cast(pl.Float64)
    is_long = array.type.scale == 0 and (numbers.abs() >= EXACT_INTEGERS).any()
    return texts if is_long else numbers


def _moments(array: Any) -> pl.Series:
    # Arrow holds a time with a zone in UTC, so this drops only the zone's name.
    is_date = pa.types.is_date(array.type)
    zone = None if is_date or is_in_utc(array.type) else array.type.tz
    array = array.cast(pa.date32() if is_date else pa.timestamp(array.type.unit))
    days = _ticks(array) // (1 if is_date else _ticks_per_day(array.type))
    late, early = ((sign * days > _MAX_DAYS).fill_null(False) for sign in (1, -1))
    texts = _spelled(array, but=late | early)
    if zone:
        texts = _in_zone(pl.Series(pc.if_else((late | early).to_arrow(), None, array)), zone)
    return texts.set(late, "infinity").set(early, "-infinity")


def _in_zone(utc: pl.Series, zone: str) -> pl.Series:
    """Each time as that zone's clocks show it, with its offset to the minute."""
    moment = pl.first()
    if fixed := re.fullmatch("([-+])([0-9]{2}):?([0-9]{2})", zone):
        minutes = pl.lit(int(fixed[1] + "1") * (60 * int(fixed[2]) + int(fixed[3])))
    else:
        local = moment.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        minutes = (local.dt.base_utc_offset() + local.dt.dst_offset()).dt.total_minutes()
    offset = (minutes.abs() // 60 * 100 + minutes.abs() % 60).cast(pl.String).str.zfill(4)
    sign = pl.when(minutes < 0).then(pl.lit("-")).otherwise(pl.lit("+"))
    clock = (moment + pl.duration(minutes=minutes)).cast(pl.String)
    return utc.to_frame().select(clock + sign + offset).to_series()


def _times(array: Any) -> pl.Series:
    """SQL has a time of 24:00, and Arrow has none."""
    ticks, whole_day = _ticks(array), _ticks_per_day(array.type)
    texts = _spelled(array, but=(ticks < 0) | (ticks >= whole_day))
    return texts.set((ticks == whole_day).fill_null(False), "24:00:00")


def _spelled(array: Any, but: pl.Series) -> pl.Series:
    others = pc.if_else(but.to_arrow(), None, array)
    return pl.Series(others).cast(pl.String)


def _ticks(array: Any) -> pl.Series:
    return pl.Series(array.view(pa.int32() if array.type.bit_width == 32 else pa.int64()))


def _ticks_per_day(kind: Any) -> int:
    return _SECONDS_PER_DAY * _TICKS_PER_SECOND[kind.unit]


def _are_exact(integers: pl.Series) -> bool:
    extremes: list[Any] = [integers.min(), integers.max()]
    return all(abs(extreme or 0) <= EXACT_INTEGERS for extreme in extremes)
