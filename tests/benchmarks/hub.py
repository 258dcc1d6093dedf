"""Pretrained models, each with a few real samples."""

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
