"""Builds an ONNX graph from expressions on its values."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from service.export.tensors import Output

ML = "ai.onnx.ml"
# Old versions, which every runtime of recent years reads.
OPSETS = {"": 13, ML: 2}
IR_VERSION = 7
ROWS = "N"


@dataclass(frozen=True)
class Value:
    """A tensor. The other operand of an operator may be anything that numpy makes an array of."""

    graph: Graph
    name: str

    def then(self, operator: str, *others: Any, **attributes: Any) -> Value:
        return self.graph.apply(operator, self, *others, **attributes)

    def __add__(self, other: Any) -> Value:
        return self.then("Add", other)

    def __sub__(self, other: Any) -> Value:
        return self.then("Sub", other)

    def __mul__(self, other: Any) -> Value:
        return self.then("Mul", other)

    def __matmul__(self, other: Any) -> Value:
        return self.then("MatMul", other)

    def __floordiv__(self, other: Any) -> Value:
        """Div drops the remainder of whole numbers."""
        return self.then("Div", other)

    def __mod__(self, other: Any) -> Value:
        return self.then("Mod", other)

    def columns(self, indexes: Any) -> Value:
        return self.then("Gather", indexes, axis=1)

    def whole(self) -> Value:
        return self.then("Cast", to=onnx.TensorProto.INT64)

    def double(self) -> Value:
        return self.then("Cast", to=onnx.TensorProto.DOUBLE)


class Graph:
    def __init__(self, reserved: Collection[str]) -> None:
        """`reserved` has the names of the inputs and outputs."""
        self._names = (name for number in count() if (name := f"v{number}") not in reserved)
        # Built in place: onnx's helpers copy a graph, with all its levels, at every step.
        self._model = onnx.ModelProto(ir_version=IR_VERSION, producer_name="Theta")
        graph = self._model.graph
        graph.name = "model"
        self._inputs, self._outputs = graph.input, graph.output
        self._nodes, self._constants = graph.node, graph.initializer

    def input(self, name: str, dtype: type, about: str) -> Value:
        self._inputs.append(_declared(name, np.dtype(dtype), (1,), about))
        return Value(self, name)

    def output(self, name: str, value: Value, kind: Output) -> None:
        self._nodes.append(helper.make_node("Identity", [value.name], [name]))
        self._outputs.append(_declared(name, *kind))

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> Value:
        inputs, name = list(map(self._name_of, operands)), next(self._names)
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return Value(self, name)

    def serialize(self, metadata: Mapping[str, str]) -> bytes:
        used = {node.domain for node in self._nodes}
        opsets = [helper.make_opsetid(domain, OPSETS[domain]) for domain in sorted(used)]
        self._model.opset_import.extend(opsets)
        helper.set_model_props(self._model, dict(metadata))
        return bytes(self._model.SerializeToString())

    def _name_of(self, operand: Any) -> str:
        if isinstance(operand, Value):
            return operand.name
        self._constants.append(numpy_helper.from_array(np.asarray(operand), next(self._names)))
        return str(self._constants[-1].name)


def _declared(
    name: str, dtype: np.dtype[Any], shape: tuple[int, ...], about: str = ""
) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(dtype)
    return helper.make_tensor_value_info(name, element, [ROWS, *shape], about)
