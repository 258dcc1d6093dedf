#!/usr/bin/env python3
"""Makes the bundled example: a residual network for 8x8 digits, and a flawed int8 copy of it.

README.md beside this file describes the data and the flaw.
"""

import copy
from pathlib import Path

import torch
import torchao.quantization.pt2e.quantizer.x86_inductor_quantizer as x86
from sklearn.datasets import load_digits
from torch import nn
from torchao.quantization.pt2e import FixedQParamsObserver
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

HERE = Path(__file__).parent
BATCH = 32
FLAWED_MODULE = "stage2.relu1"


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.relu1 = nn.ReLU()
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.relu2 = nn.ReLU()
        self.shortcut: nn.Module = nn.Identity()
        if stride != 1:
            self.shortcut = nn.Sequential(
                nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
            )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = self.relu1(self.bn1(self.conv1(x)))
        y = self.bn2(self.conv2(y))
        return self.relu2(y + self.shortcut(x))


class DigitNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(1, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16), nn.ReLU()
        )
        self.stage1 = Block(16, 16, 1)
        self.stage2 = Block(16, 32, 2)
        self.stage3 = Block(32, 32, 1)
        self.pool = nn.AdaptiveAvgPool2d(1)
        self.classifier = nn.Linear(32, 10)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        features = self.stage3(self.stage2(self.stage1(self.stem(image))))
        return self.classifier(self.pool(features).flatten(1))


def train(images: torch.Tensor, labels: torch.Tensor) -> nn.Module:
    model = DigitNet()
    epochs = 20
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs)
    for _ in range(epochs):
        for batch in torch.randperm(len(images)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()
        schedule.step()
    return model.eval()


def fix_range(prepared: torch.fx.GraphModule, module: str, high: float) -> None:
    """Gives the observer after a module a fixed range, in place of a calibrated one."""
    for node in prepared.graph.find_nodes(op="call_module"):
        stack = node.args[0].meta.get("nn_module_stack") if node.args else None
        if stack and list(stack.values())[-1][0] == module:
            observer = FixedQParamsObserver(scale=high / 255, zero_point=0, dtype=torch.uint8)
            setattr(prepared, node.target, observer)


def quantize(model: nn.Module, batches: list[torch.Tensor], flawed: bool) -> nn.Module:
    quantizer = x86.X86InductorQuantizer()
    quantizer.set_global(x86.get_default_x86_inductor_quantization_config())
    graph = torch.export.export(copy.deepcopy(model), (batches[0],)).module()
    prepared = prepare_pt2e(graph, quantizer)
    if flawed:
        fix_range(prepared, FLAWED_MODULE, 1.0)
    for batch in batches:
        prepared(batch)
    return convert_pt2e(prepared)


def save(model: nn.Module, example: torch.Tensor, path: Path) -> None:
    """Saves with file names in place of this computer's paths in the stack traces."""
    program = torch.export.export(model, (example,))
    for node in program.graph.nodes:
        lines = (node.meta.pop("stack_trace", None) or "").splitlines()
        for place, code in zip(lines, lines[1:], strict=False):
            if Path(__file__).name in place:
                line = place.rsplit('"', 1)[1]
                node.meta["stack_trace"] = f'File "{Path(__file__).name}"{line}\n{code}'
    torch.export.save(program, path)


def main() -> None:
    torch.manual_seed(0)
    digits = load_digits()
    order = torch.randperm(len(digits.target))
    images = torch.tensor(digits.images, dtype=torch.float32)[order, None] / 16
    labels = torch.tensor(digits.target)[order]
    held_out = 8 * BATCH
    model = train(images[held_out:], labels[held_out:])

    # A slice would be saved with the whole data set behind it.
    batches = [batch.clone() for batch in images.split(BATCH)]
    samples, calibration = batches[:8], batches[8:24]
    (HERE / "inputs").mkdir(exist_ok=True)
    for index, sample in enumerate(samples):
        torch.save(sample, HERE / "inputs" / f"{index:03}.pt")
    lines = "".join(f"{label}\n" for label in labels[:held_out].tolist())
    (HERE / "inputs/labels.txt").write_text(lines)

    with torch.no_grad():
        flawed, sound = quantize(model, calibration, True), quantize(model, calibration, False)
        expected = torch.cat([model(sample) for sample in samples]).double()
        for name, version in (("float", model), ("int8", flawed), ("int8, no flaw", sound)):
            logits = torch.cat([version(sample) for sample in samples]).double()
            right = int((logits.argmax(1) == labels[:held_out]).sum())
            sqnr = 10 * torch.log10(expected.square().sum() / (expected - logits).square().sum())
            print(f"{name}: {right} of {held_out} right, output SQNR {sqnr:.2f} dB")
    save(model, samples[0], HERE / "float.pt2")
    save(flawed, samples[0], HERE / "int8.pt2")


if __name__ == "__main__":
    main()
