"""The PP-OCRv6 networks in 8 bits: the backbone that both share, and the rest of the detector."""

from collections import deque
from dataclasses import replace

import numpy as np

from pagehound.words.networks.graph_editor import GraphEditor
from pagehound.words.networks.integer_layers import (
    MIDDLE,
    ONE,
    Activations,
    Bytes,
    Convolution,
    Floats,
    convolutions,
    convolve,
    excitation,
    rectify,
    rounded,
    steps_for,
)

_LEAST_GELU = -0.17
_LOGIT_STEP = np.float32(1 / 32)


def quantise(graph: GraphEditor, activations: Activations) -> None:
    """The recogniser's transformer, which is small, stays in floats."""
    network = _Rebuilding(graph, activations)
    tensor, stages = network.stem(), {}
    while network.layers[0].options["group"] > 1:
        tensor, output = network.block(tensor)
        stages[len(tensor.steps)] = tensor
    if graph.maker(graph.original_output).op_type == "Sigmoid":
        cores = network.head(network.pyramid(list(stages.values())))
        graph.replace(graph.original_output, cores)
    else:
        floats = graph.add("Mul", graph.add("DequantizeLinear", *tensor.operand), tensor.steps)
        graph.replace(output, graph.add("Transpose", floats, perm=[0, 3, 1, 2]))


class _Rebuilding:
    """Each part takes the layers that it stands in for off the front of `layers`."""

    def __init__(self, graph: GraphEditor, activations: Activations) -> None:
        self._graph, self._activations = graph, activations
        self.layers: deque[Convolution] = convolutions(graph)

    def _take(self, count: int) -> list[Convolution]:
        return [self.layers.popleft() for _ in range(count)]

    def _rectify(self, tensor: Bytes, *layers: Convolution) -> Bytes:
        for layer in layers:
            tensor = rectify(self._graph, self._activations, tensor, layer)
        return tensor

    def _convolve(self, tensor: Bytes, layer: Convolution) -> Bytes:
        reach, means = self._activations[layer.output]
        return convolve(self._graph, tensor, layer, steps_for(reach, 127), means)

    def _joined(self, parts: list[Bytes]) -> Bytes:
        name = self._graph.add("Concat", *(part.name for part in parts), axis=3)
        steps, means = np.hstack([(part.steps, part.means) for part in parts])
        return Bytes(name, steps, means, parts[0].zero)

    def _sum(self, one: Bytes, other: Bytes) -> Bytes:
        """They have the same steps."""
        name = self._graph.add("runtime.QLinearAdd", *one.operand, *other.operand, ONE, MIDDLE)
        return Bytes(name, one.steps, one.means + other.means)

    def stem(self) -> Bytes:
        first, narrow, widen, merge, last = self._take(5)
        image = Bytes("image", np.full(3, 1 / 127.5, np.float32), np.zeros(3, np.float32))
        trunk = self._rectify(image, first)
        window = {"kernel_shape": [2, 2], "pads": [0, 0, 1, 1]}
        pooled = replace(trunk, name=self._graph.add("runtime.NhwcMaxPool", trunk.name, **window))
        both = self._joined([pooled, self._rectify(trunk, narrow, widen)])
        return self._rectify(both, merge, last)

    def block(self, tensor: Bytes) -> tuple[Bytes, str]:
        """Its result, and the name of the float tensor that this stands in for."""
        graph, activations = self._graph, self._activations
        depthwise = self.layers.popleft()
        gate = self._take(2) if len(self.layers[0].weights) < len(depthwise.weights) else []
        expand, project = self._take(2)
        residual = depthwise.options["strides"] == [1, 1]
        output = graph.next_output(project.output, "Add") if residual else project.output
        reach, means = activations[expand.input]
        if residual:
            reaches = reach, activations[project.output][0], activations[output][0]
            reach = np.maximum.reduce(reaches)
        steps = steps_for(reach, 127)
        if gate:
            ungated = self._convolve(tensor, depthwise)
            gains = excitation(graph, ungated, gate[0], gate[1], 1 / 6)
            floats = graph.add("DequantizeLinear", *ungated.operand)
            gated = graph.add("Mul", floats, graph.add("Mul", gains, ungated.steps / steps))
            mixed = Bytes(graph.add("QuantizeLinear", gated, ONE, MIDDLE), steps, means)
        else:
            mixed = convolve(graph, tensor, depthwise, steps, means)

        weights, scales, bias = rounded(expand, mixed)
        operands = mixed.name, weights[:, :, 0, 0].T, ONE, scales, mixed.zero, "", bias
        hidden = graph.add("runtime.FastGelu", graph.add("runtime.MatMulIntegerToFloat", *operands))
        # One scale for all channels here, since rescaling the widest tensor takes another pass.
        hidden_reach, hidden_means = activations[project.input]
        step = np.float32((hidden_reach.max() - _LEAST_GELU) / 254)
        zero = np.uint8(np.ceil(-_LEAST_GELU / step))
        hidden = graph.add("QuantizeLinear", hidden, step, zero)
        widened = Bytes(hidden, np.full_like(hidden_means, step), hidden_means, zero)
        if not residual:
            return self._convolve(widened, project), output
        change = convolve(graph, widened, project, steps, activations[output][1] - means)
        return self._sum(mixed, change), output

    def pyramid(self, stages: list[Bytes]) -> Bytes:
        """The four stages, finest first, mixed and brought to the finest one's size."""
        laterals = [self._take(3) for _ in stages]
        outlets = [self._take(4) for _ in stages]
        shared = [self._gated_name(layers) for layers in laterals]
        shared += [depthwise.input for depthwise, *_ in outlets]
        steps = steps_for(np.max([self._activations[name][0] for name in shared], axis=0), 127)
        levels: list[Bytes] = []
        coarser = None
        for stage, lateral, (depthwise, *outlet) in zip(
            stages[::-1], laterals, outlets, strict=True
        ):
            level = self._gated(stage, lateral, steps)
            coarser = self._sum(level, self._enlarged(coarser, 2)) if coarser else level
            narrowed = self._gated(self._convolve(coarser, depthwise), outlet, None)
            levels.append(self._enlarged(narrowed, 8 >> len(levels)))
        return self._joined(levels)

    def _gated_name(self, layers: list[Convolution]) -> str:
        return self._graph.next_output(layers[-1].output, "Add")

    def _gated(self, tensor: Bytes, layers: list[Convolution], steps: Floats | None) -> Bytes:
        """A 1 x 1 convolution times one more than its gate.

        The gate needs only its means, which follow from those of its input.
        """
        layer, squeeze, excite = layers
        through = (squeeze.weights[:, :, 0, 0] @ layer.weights[:, :, 0, 0])[:, :, None, None]
        gate = excitation(self._graph, tensor, replace(squeeze, weights=through), excite, 0.2)
        reach, means = self._activations[self._gated_name(layers)]
        steps = steps_for(reach, 127) if steps is None else steps
        gains = self._graph.add("Add", gate, ONE)
        return convolve(self._graph, tensor, layer, steps, means, gains=gains)

    def _enlarged(self, tensor: Bytes, factor: int) -> Bytes:
        """By repeating pixels and then rows, which is five times as fast as `Resize`."""
        graph = self._graph
        wide = graph.add("Tile", tensor.name, np.array([1, 1, 1, factor]))
        rows = graph.add("Reshape", wide, np.array([0, 0, -1]))
        rows = graph.add("Tile", rows, np.array([1, 1, factor]))
        shape = graph.add("Mul", graph.add("Shape", tensor.name), np.array([1, factor, factor, 1]))
        return replace(tensor, name=graph.add("Reshape", rows, shape))

    def head(self, tensor: Bytes) -> str:
        """Its two transposed convolutions make 2 x 2 pixels of one, here kept as channels."""
        graph = self._graph
        merge, first, second = self._take(3)

        def pointwise(layer: Convolution, weights: Floats) -> Convolution:
            bias = np.tile(layer.bias, len(weights) // len(layer.bias))
            return Convolution(weights[:, :, None, None], bias, {"group": 1}, "", layer.output)

        channels = len(first.weights)
        quarters = pointwise(first, first.weights.transpose(2, 3, 1, 0).reshape(-1, channels))
        weights = np.kron(np.eye(4, dtype="f"), second.weights.reshape(channels, 4).T)
        # From quarter by quarter to row by row.
        pixels = pointwise(second, weights.reshape(2, 2, 2, 2, -1).swapaxes(1, 2).reshape(16, -1))
        steps = np.full(16, _LOGIT_STEP)
        logits = convolve(graph, self._rectify(tensor, merge, quarters), pixels, steps, steps)
        planes = graph.add("Transpose", logits.name, perm=[0, 3, 1, 2])
        whole = graph.add("DepthToSpace", planes, blocksize=4)
        return graph.add("Sigmoid", graph.add("DequantizeLinear", whole, _LOGIT_STEP, MIDDLE))
