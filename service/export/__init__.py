"""A model in forms that leave the service: JSON that can come back, SQL and ONNX."""

from service import lazy
from service.export.dialects import DIALECTS
from service.export.sql import to_sql
from service.model import Model

__all__ = ["DIALECTS", "to_onnx", "to_sql"]


def to_onnx(model: Model) -> bytes:
    # Imported at its first use: onnx is slow to load, and most servers never need it.
    with lazy.importing:
        from service.export import onnx

    return onnx.to_onnx(model)
