#!/usr/bin/env python3
"""Quantizes a pretrained model with PT2E and saves the files that Twinlens opens.

    python scripts/quantize_pretrained.py resnet resnet
    twinlens resnet/float.pt2 resnet/int8.pt2 --inputs resnet/inputs

For a model of your own, copy `quantize_and_save` and call it with some real samples.
"""

import argparse
import runpy
from pathlib import Path

import torch
import torchao.quantization.pt2e.quantizer.x86_inductor_quantizer as x86
import transformers
from sklearn.datasets import load_sample_images
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

Sample = tuple[torch.Tensor, ...]


def quantize_and_save(
    model: torch.nn.Module, samples: list[Sample], folder: Path, recipe: str | None = None
) -> float:
    """Writes float.pt2, int8.pt2 and inputs/. Returns the output SQNR that PyTorch computes."""
    (folder / "inputs").mkdir(parents=True, exist_ok=True)
    for index, sample in enumerate(samples):
        torch.save(sample, folder / "inputs" / f"{index:03}.pt")

    exported = torch.export.export(model.eval(), samples[0])
    torch.export.save(exported, folder / "float.pt2")

    with torch.no_grad():
        expected = torch.cat([model(*sample) for sample in samples]).double()
        quantizer = x86.X86InductorQuantizer()
        quantizer.set_global(x86.get_default_x86_inductor_quantization_config())
        if recipe:
            runpy.run_path(recipe)["leave_in_float"](quantizer)
        prepared = prepare_pt2e(exported.module(), quantizer)
        for sample in samples:
            prepared(*sample)
        quantized = convert_pt2e(prepared)
        actual = torch.cat([quantized(*sample) for sample in samples]).double()

    torch.export.save(torch.export.export(quantized, samples[0]), folder / "int8.pt2")
    return float(10 * torch.log10(expected.square().sum() / (expected - actual).square().sum()))


class ImageClassifier(torch.nn.Module):
    """Tensors in and a tensor out, which is what torch.export saves best."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.AutoModelForImageClassification.from_pretrained(name)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.model(pixel_values=pixels).logits


class TextClassifier(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(name)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=input_ids, attention_mask=attention_mask).logits


class TextEncoder(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(name, add_pooling_layer=False)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


def resnet() -> tuple[torch.nn.Module, list[Sample]]:
    """ResNet-50, on eight crops of the two photographs that come with scikit-learn."""
    mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    samples: list[Sample] = []
    for photograph in load_sample_images().images:
        pixels = ((torch.tensor(photograph) / 255 - mean) / deviation).permute(2, 0, 1)
        for top, left in ((0, 60), (100, 200), (200, 100), (180, 400)):
            crop = pixels[None, :, top : top + 224, left : left + 224]
            samples.append((crop.contiguous(),))
    return ImageClassifier("microsoft/resnet-50"), samples


def sentences_for(name: str) -> list[Sample]:
    """Eight sentences, padded to one length."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    sentences = [
        "A warm, funny film that earns its ending.",
        "Two hours that I will never get back.",
        "The plot is thin, but the acting carries it.",
        "It is neither as clever nor as moving as it thinks.",
        "I would happily watch it again tomorrow.",
        "The sound was muddy and the seats were worse.",
        "Slow at first, then impossible to look away from.",
        "An ordinary story, told in an ordinary way.",
    ]
    samples: list[Sample] = []
    for sentence in sentences:
        tokens = tokenizer(sentence, padding="max_length", max_length=24, return_tensors="pt")
        samples.append((tokens["input_ids"], tokens["attention_mask"]))
    return samples


def distilbert() -> tuple[torch.nn.Module, list[Sample]]:
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    return TextClassifier(name), sentences_for(name)


def minilm() -> tuple[torch.nn.Module, list[Sample]]:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    return TextEncoder(name), sentences_for(name)


if __name__ == "__main__":
    models = {"resnet": resnet, "distilbert": distilbert, "minilm": minilm}
    parser = argparse.ArgumentParser(description="Quantize a pretrained model with PT2E.")
    parser.add_argument("model", choices=models)
    parser.add_argument("folder", type=Path, help="where to write the files")
    parser.add_argument("--recipe", help="a .py file from `twinlens compare --recipe`")
    options = parser.parse_args()
    decibels = quantize_and_save(*models[options.model](), options.folder, options.recipe)
    print(f"Output SQNR in PyTorch: {decibels:.3f} dB")
