"""Pretrained models, each with a few real samples."""

import re
from pydoc_data.topics import topics

import torch
import transformers
from sklearn.datasets import load_sample_images

SENTENCES = [
    "The harbour was quiet that morning, and the boats had not yet come back "
    "from the night out at sea.",
    "To make bread you need only flour, water, salt and yeast, and a good deal "
    "of patience as well.",
    "A prime number has exactly two divisors, and there is no largest one, as Euclid "
    "showed long ago.",
    "She opened the letter twice, read it slowly by the window, and then put it away in a drawer.",
]


class FirstOutput(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model.float()
        if hasattr(getattr(model, "pooler", None), "dense"):
            model.pooler = None  # Quantizers stumble over a layer that nothing reads.
        self.eval()

    def forward(self, x):
        return self.model(x)[0]


def photographs():
    samples = []
    for top, left in ((0, 60), (100, 200)):
        for photograph in load_sample_images().images:
            pixels = (torch.tensor(photograph).permute(2, 0, 1) / 255 - 0.45) / 0.225
            samples.append((pixels[None, :, top : top + 224, left : left + 224].contiguous(),))
    return samples


def on_pictures(name):
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    return FirstOutput(model), photographs()


def on_text(name, kind=transformers.AutoModel):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = kind.from_pretrained(name)
    model.config.use_cache = False
    ids = [tokenizer(text, return_tensors="pt")["input_ids"] for text in SENTENCES]
    return FirstOutput(model), [(each[:, :20].clone(),) for each in ids]


def manual_sentences(name, count, length=24):
    """Sentences of Python's manual in a fixed random order, each cut to the same length."""
    text = " ".join(" ".join(dict.fromkeys(topics.values())).split())
    sentences = list(dict.fromkeys(re.findall(r"[A-Z][a-zA-Z ,’-]{90,300}\.", text)))
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    rows = tokenizer(sentences, truncation=True, max_length=length)["input_ids"]
    rows = torch.tensor([row for row in rows if len(row) == length])
    return rows[torch.randperm(len(rows), generator=torch.Generator().manual_seed(0))][:count]


def manual_stretches(name, count, length=128):
    """Stretches of Python's manual that do not overlap, in a fixed random order, as samples."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    texts = (torch.tensor(tokenizer(t)["input_ids"]) for t in dict.fromkeys(topics.values()))
    rows = [row for ids in texts for row in ids.split(length)[:2] if len(row) == length]
    order = torch.randperm(len(rows), generator=torch.Generator().manual_seed(0))
    return [(rows[at][None].clone(),) for at in order[:count]]


def crops(count, size=224):
    """Random crops of scikit-learn's two photographs."""
    draw = torch.Generator().manual_seed(0)
    photographs = [torch.tensor(each).permute(2, 0, 1) for each in load_sample_images().images]
    samples = []
    for at in range(count):
        top, left = (torch.randint(n - size, (), generator=draw) for n in (427, 640))
        pixels = photographs[at % 2][None, :, top : top + size, left : left + size]
        samples.append(((pixels / 255 - 0.45).div(0.225).contiguous(),))
    return samples


def on_sound(name):
    """The encoder, on rising tones."""
    features = transformers.AutoFeatureExtractor.from_pretrained(name)
    time = torch.arange(80000) / 16000
    tones = [torch.sin(pitch * time**2).numpy() for pitch in (900, 2000)]
    samples = [
        (features(t, sampling_rate=16000, return_tensors="pt").input_features,) for t in tones
    ]
    return FirstOutput(transformers.AutoModel.from_pretrained(name).encoder), samples


def language_model(name):
    return on_text(name, transformers.AutoModelForCausalLM)


MODELS = {
    "MiniLM": lambda: on_text("sentence-transformers/all-MiniLM-L6-v2"),
    "ResNet-50": lambda: on_pictures("microsoft/resnet-50"),
    "DistilGPT2": lambda: language_model("distilbert/distilgpt2"),
    "Whisper": lambda: on_sound("openai/whisper-tiny"),
    "ViT": lambda: on_pictures("google/vit-base-patch16-224"),
    "SmolLM2": lambda: language_model("HuggingFaceTB/SmolLM2-135M-Instruct"),
    "DistilBERT": lambda: on_text("distilbert/distilbert-base-uncased"),
}
