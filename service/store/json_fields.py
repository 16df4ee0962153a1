"""A part of a stored document, picked out by the database."""

from typing import Any

from sqlalchemy import JSON, Text, cast, func
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


class Searchable(FunctionElement[Any]):
    """A JSON column to index into. Postgres refuses to if any string in it holds a null character.

    There, that character reads as U+FFFD.
    """

    type = JSON()
    inherit_cache = True


@compiles(Searchable)
def _as_it_is(element: Searchable, compiler: SQLCompiler, **options: Any) -> str:
    return compiler.process(element.clauses, **options)


@compiles(Searchable, "postgresql")
def _without_nulls(element: Searchable, compiler: SQLCompiler, **options: Any) -> str:
    [column] = element.clauses
    text = func.replace(cast(column, Text), r"\u0000", r"\ufffd")
    return compiler.process(cast(text, JSON), **options)
