"""Small edits to an ONNX model: look up its parts, add nodes, and drop what is left unused."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

_RUNTIME_DOMAIN = "com.microsoft"


class GraphEditor:
    """Tensors are known by name. The edited model has one input, `image`: uint8 (1, h, w, 4)."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self._constants = {tensor.name: tensor for tensor in model.graph.initializer}
        self._makers = {name: node for node in model.graph.node for name in node.output}
        self.original_input: str = model.graph.input[0].name
        self.original_output: str = model.graph.output[0].name
        self.original_nodes = list(model.graph.node)
        self.metadata = {entry.key: entry.value for entry in model.metadata_props}

    def constant(self, name: str) -> NDArray[np.float32]:
        return numpy_helper.to_array(self._constants[name])

    def maker(self, name: str) -> onnx.NodeProto:
        """The node that computes a tensor, looking through copies."""
        node = self._makers[name]
        return self.maker(node.input[0]) if node.op_type == "Identity" else node

    def next_output(self, name: str, operator: str) -> str:
        """Of the first such operator that follows a tensor in the published model."""
        nodes = self.original_nodes
        later = nodes[[node.output[0] for node in nodes].index(name) + 1 :]
        return str(next(node for node in later if node.op_type == operator).output[0])

    def add(self, operator: str, *inputs: str | NDArray[Any] | np.generic, **options: Any) -> str:
        """Add a node and return its output. `runtime.Gelu` names ONNX Runtime's own operator."""
        output = f"added.{len(self._makers)}"
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        prefix, _, operator = operator.rpartition(".")
        domain = _RUNTIME_DOMAIN if prefix else ""
        self._makers[output] = helper.make_node(operator, names, [output], domain=domain, **options)
        return output

    def replace(self, name: str, replacement: str) -> None:
        """Let whatever read tensor `name` read `replacement`."""
        self._makers[name] = helper.make_node("Identity", [replacement], [name])

    def finish(self, outputs: Mapping[str, str]) -> NDArray[np.uint8]:
        """The model that computes these float tensors, under their new names."""
        for name, tensor in outputs.items():
            self.replace(name, tensor)
        nodes: dict[str, onnx.NodeProto] = {}
        constants: dict[str, onnx.TensorProto] = {}
        pending = list(outputs)
        # Depth first, without recursion: the networks are hundreds of nodes deep.
        while pending:
            node = self._makers[pending[-1]]
            computed = (name for name in node.input if name in self._makers)
            if missing := [name for name in computed if self._makers[name].output[0] not in nodes]:
                pending += missing
                continue
            pending.pop()
            nodes[node.output[0]] = node
            constants |= {
                name: self._constants[name] for name in self._constants.keys() & node.input
            }
        shape: list[int | str] = [1, "height", "width", 4]
        graph = helper.make_graph(
            list(nodes.values()),
            "network",
            [helper.make_tensor_value_info("image", onnx.TensorProto.UINT8, shape)],
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
            list(constants.values()),
        )
        return self.serialise(graph)

    def serialise(self, graph: onnx.GraphProto) -> NDArray[np.uint8]:
        """A model of this graph, in the same version of ONNX as the original."""
        operator_sets = [*self._model.opset_import, helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        model = helper.make_model(
            graph, opset_imports=operator_sets, ir_version=self._model.ir_version
        )
        return np.frombuffer(model.SerializeToString(), np.uint8)

    def _add_constant(self, value: NDArray[Any] | np.generic) -> str:
        name = f"added.constant.{len(self._constants)}"
        self._constants[name] = numpy_helper.from_array(np.asarray(value), name)
        return name
