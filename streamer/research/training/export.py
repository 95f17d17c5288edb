"""Writes the ONNX files: the backbone in 8 bits with the trained head, and the readout."""

from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from streamer.research.training.backbone import FEATURES, WIDTH, Backbone
from streamer.research.training.head import Head
from streamer.research.training.readout_model import ReadoutModel
from streamer.saliency.network import PATCH_PX
from streamer.saliency.readout import Channels, graph_inputs

OPSET = 20
ROWS, COLUMNS = 12, 21  # of the example that is traced; the file takes any


class _ServedHead(nn.Module):
    """The head with the outputs of `NetworkOutput`."""

    def __init__(self, head: Head) -> None:
        super().__init__()
        self.head = head

    def forward(self, picture: Tensor, features: Tensor, summary: Tensor) -> tuple[Tensor, ...]:
        gaze, mask_logits = self.head(picture, features)
        masks = mask_logits.sigmoid()
        log_gaze = gaze.flatten(2).log_softmax(2).reshape(gaze.shape)
        embedding = torch.cat([masks.mean((2, 3)).sqrt(), summary], 1)
        return log_gaze, masks[:, :-1].permute(0, 2, 3, 1), masks[:, -1], embedding


def export_backbone(path: Path) -> None:
    """Training runs this very file, so the head learns on features with its rounding in them."""
    rows, columns = _free_sides()
    picture = torch.zeros(1, 3, ROWS * PATCH_PX, COLUMNS * PATCH_PX)
    free_axes = ({2: PATCH_PX * rows, 3: PATCH_PX * columns},)
    model = _exported(Backbone(), {"picture": picture}, free_axes, ["features", "summary"])
    # Weights of 7 bits cannot overflow the 16-bit sums of processors that lack VNNI.
    quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8)


def export_network(backbone_path: Path, head: Head, path: Path) -> None:
    rows, columns = _free_sides()
    inputs = {
        "picture": torch.zeros(1, 3, ROWS * PATCH_PX, COLUMNS * PATCH_PX),
        "features": torch.zeros(1, ROWS, COLUMNS, FEATURES),
        "summary": torch.zeros(1, WIDTH),
    }
    free_axes = ({2: PATCH_PX * rows, 3: PATCH_PX * columns}, {1: rows, 2: columns}, None)
    outputs = ["log_gaze", "attributes", "objectness", "embedding"]
    top = _exported(_ServedHead(head.to(memory_format=torch.contiguous_format)), inputs, free_axes, outputs)
    top = onnx.compose.add_prefix(top, "head.", rename_inputs=False, rename_outputs=False)

    model = onnx.load(backbone_path)
    model.graph.node.extend(top.graph.node)
    model.graph.initializer.extend(top.graph.initializer)
    model.graph.ClearField("output")
    model.graph.output.extend(top.graph.output)
    onnx.save(model, path)


def export_readout(readout: ReadoutModel, example: Channels, path: Path) -> None:
    """The file takes channels of any size."""
    inputs = {name: torch.from_numpy(array) for name, array in graph_inputs(example, "natural").items()}
    sides = {*example.content.shape[1:], *example.edges.shape}
    free_axes = [
        {axis: torch.export.Dim.DYNAMIC for axis, length in enumerate(tensor.shape) if length in sides}
        for tensor in inputs.values()
    ]
    onnx.save(_exported(readout, inputs, tuple(free_axes), ["density", "gain"]), path)


def _free_sides() -> list[torch.export.Dim]:
    return [torch.export.Dim(name, min=2, max=256) for name in ("rows", "columns")]


def _exported(module: nn.Module, inputs: dict[str, Tensor], free_axes: object, outputs: list[str]) -> onnx.ModelProto:
    program = torch.onnx.export(
        module.eval(),
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=outputs,
        dynamic_shapes=free_axes,
        opset_version=OPSET,
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    model = program.model_proto
    model.graph.ClearField("value_info")  # the quantiser infers shapes again, and trips over these
    for part in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output, *model.graph.initializer):
        part.ClearField("metadata_props")  # stack traces, with the paths of the machine that trained it
    return model
