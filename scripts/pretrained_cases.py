#!/usr/bin/env python3
"""Saves the pretrained models that the manual reviews and checks on a device.

python scripts/pretrained_cases.py review review
python scripts/pretrained_cases.py device device
python scripts/pretrained_cases.py t5 t5
"""

import argparse
import copy
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic
from quantize_pretrained import ImageClassifier, Sample, minilm, sentences_for


class T5Encoder(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.T5EncoderModel.from_pretrained(name)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


def save_samples(samples: list[Sample], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for index, sample in enumerate(samples):
        torch.save(sample, folder / f"{index:03}.pt")


def review(folder: Path) -> None:
    """ResNet-18, and a copy with a dilated convolution, another activation and a retrained head."""
    before = ImageClassifier("microsoft/resnet-18").eval()
    after = copy.deepcopy(before)
    stages = after.model.resnet.encoder.stages
    convolution = stages[2].layers[1].layer[0].convolution
    convolution.dilation = convolution.padding = (2, 2)
    stages[3].layers[0].activation = torch.nn.GELU()
    after.model.classifier[1].weight.data += 0.01 * torch.randn(1000, 512)
    for name, model in (("before.pt2", before), ("after.pt2", after)):
        torch.export.save(torch.export.export(model, (torch.zeros(1, 3, 224, 224),)), folder / name)


def device(folder: Path) -> None:
    """MiniLM in ONNX, and the dump of a stand-in for a device whose third softmax saturates."""
    model, samples = minilm()
    torch.onnx.export(model.eval(), samples[0], folder / "float.onnx", dynamo=False)
    quantize_dynamic(folder / "float.onnx", folder / "int8.onnx")
    save_samples(samples, folder / "inputs")

    faulty = onnx.load(folder / "float.onnx")
    graph = faulty.graph
    dumped = [n.output[0] for n in graph.node if n.op_type in ("MatMul", "LayerNormalization")]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in dumped[:-1])
    softmax = [node for node in graph.node if node.op_type == "Softmax"][2]
    graph.initializer.append(onnx.numpy_helper.from_array(np.array(0.5, np.float32), "limit"))
    graph.node.append(onnx.helper.make_node("Min", ["unsaturated", "limit"], softmax.output))
    softmax.output[0] = "unsaturated"
    session = onnxruntime.InferenceSession(faulty.SerializeToString())
    (folder / "dump").mkdir(exist_ok=True)
    for index, sample in enumerate(samples):
        feed = {each.name: x.numpy() for each, x in zip(graph.input, sample, strict=True)}
        tensors = zip(graph.output, session.run(None, feed), strict=True)
        np.savez(folder / f"dump/{index:03}", **{o.name: x.astype(np.float16) for o, x in tensors})


def t5(folder: Path) -> None:
    """The encoder of Flan-T5, whose activations grow beyond float16."""
    name = "google/flan-t5-small"
    samples = sentences_for(name)
    torch.export.save(torch.export.export(T5Encoder(name).eval(), samples[0]), folder / "float.pt2")
    save_samples(samples, folder / "inputs")


if __name__ == "__main__":
    cases = {"review": review, "device": device, "t5": t5}
    parser = argparse.ArgumentParser(description="Save the files for one of the manual's cases.")
    parser.add_argument("case", choices=cases)
    parser.add_argument("folder", type=Path, help="where to write the files")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    cases[options.case](options.folder)
