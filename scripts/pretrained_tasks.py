#!/usr/bin/env python3
"""Quantizes a pretrained model, saves it with data for its task, and scores it in PyTorch.

python scripts/pretrained_tasks.py sst2 sst2 --sentences dev.tsv
python scripts/pretrained_tasks.py smollm2 smollm2
"""

import argparse
import copy
import csv
from pathlib import Path
from pydoc_data.topics import topics

import torch
import transformers
from quantize_pretrained import TextClassifier
from torchao.quantization import IntxWeightOnlyConfig, PerGroup, quantize_
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
from torchao.testing.pt2e import _xnnpack_quantizer as xnnpack


class LanguageModel(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=input_ids, use_cache=False).logits


class Quantizer(xnnpack.XNNPACKQuantizer):
    def transform_for_annotation(self, model: torch.fx.GraphModule) -> torch.fx.GraphModule:
        """The usual step turns the integers that build the attention mask into floats."""
        return model


def save(model: torch.nn.Module, example: tuple[torch.Tensor, ...], path: Path) -> None:
    torch.export.save(torch.export.export(model, example), path)


def sst2(folder: Path, sentences: Path) -> None:
    """DistilBERT under XNNPACKQuantizer, calibrated on the first 64 sentences."""
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    with sentences.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    texts = [row["sentence"] for row in rows]
    data = tokenizer(
        texts, padding="max_length", truncation=True, max_length=48, return_tensors="pt"
    )
    data["labels"] = torch.tensor([int(row["label"]) for row in rows])
    torch.save(data, folder / "data.pt")

    columns = (data[key].split(8) for key in ("input_ids", "attention_mask"))
    batches = [(a.clone(), b.clone()) for a, b in zip(*columns, strict=True) if len(a) == 8]
    model = TextClassifier(name).eval()
    configuration = xnnpack.get_symmetric_quantization_config(is_per_channel=True)
    graph = torch.export.export(copy.deepcopy(model), batches[0]).module()
    prepared = prepare_pt2e(graph, Quantizer().set_global(configuration))
    for batch in batches[:8]:
        prepared(*batch)
    for file_name, each in (("float.pt2", model), ("int8.pt2", convert_pt2e(prepared))):
        save(each, batches[0], folder / file_name)
        answers = torch.cat([each(*batch).argmax(1) for batch in batches])
        accuracy = (answers == data["labels"][: len(answers)]).double().mean()
        print(f"{file_name}: accuracy {accuracy:.4f} in PyTorch")


def smollm2(folder: Path) -> None:
    """SmolLM2 with its blocks' weights in 4 bits, on 32 stretches of Python's manual."""
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    texts = (
        tokenizer(text, return_tensors="pt")["input_ids"] for text in dict.fromkeys(topics.values())
    )
    rows = [ids[:, :128].clone() for ids in texts if ids.shape[1] >= 128][:32]
    torch.save(rows, folder / "text.pt")

    model = LanguageModel(name).eval()
    quantized = copy.deepcopy(model)
    quantize_(quantized.model.model.layers, IntxWeightOnlyConfig(torch.int4, PerGroup(32)))
    for file_name, each in (("float.pt2", model), ("int4.pt2", quantized)):
        save(each, (rows[0],), folder / file_name)
        losses = [torch.nn.functional.cross_entropy(each(ids)[0, :-1], ids[0, 1:]) for ids in rows]
        print(f"{file_name}: perplexity {torch.stack(losses).mean().exp():.3f} in PyTorch")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Save a pretrained model with data for its task.")
    parser.add_argument("task", choices=["sst2", "smollm2"])
    parser.add_argument("folder", type=Path, help="where to write the files")
    parser.add_argument("--sentences", type=Path, help="for sst2: a TSV of sentence and label")
    options = parser.parse_args()
    if options.task == "sst2" and not options.sentences:
        parser.error("sst2 needs --sentences")
    options.folder.mkdir(parents=True, exist_ok=True)
    with torch.no_grad():
        if options.task == "sst2":
            sst2(options.folder, options.sentences)
        else:
            smollm2(options.folder)
