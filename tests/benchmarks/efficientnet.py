"""The pretrained EfficientNet-B0 of timm, put together from its weights alone."""

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn

STRIDES = (1, 2, 2, 2, 1, 2, 1)


class Gate(nn.Sequential):
    def forward(self, x):
        return x * super().forward(x)


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class Builder:
    def __init__(self):
        self.state = load_file(hf_hub_download("timm/efficientnet_b0.ra_in1k", "model.safetensors"))

    def loaded(self, layer, name):
        layer.load_state_dict({key: self.state[f"{name}.{key}"] for key in layer.state_dict()})
        return layer

    def convolution(self, name, stride=1):
        outputs, inputs, size, _ = self.state[f"{name}.weight"].shape
        groups, has_bias = outputs if inputs == 1 else 1, f"{name}.bias" in self.state
        layer = nn.Conv2d(inputs * groups, outputs, size, stride, size // 2, 1, groups, has_bias)
        return self.loaded(layer, name)

    def unit(self, name, norm, stride=1):
        layer = self.convolution(name, stride)
        return [layer, self.loaded(nn.BatchNorm2d(layer.out_channels), norm)]

    def block(self, name, stride):
        expands = f"{name}.conv_pwl.weight" in self.state
        norms = (f"{name}.bn{at}" for at in (1, 2, 3))
        layers = [*self.unit(f"{name}.conv_pw", next(norms)), nn.SiLU()] if expands else []
        layers += [*self.unit(f"{name}.conv_dw", next(norms), stride), nn.SiLU()]
        reduce, expand = (self.convolution(f"{name}.se.conv_{x}") for x in ("reduce", "expand"))
        layers.append(Gate(nn.AdaptiveAvgPool2d(1), reduce, nn.SiLU(), expand, nn.Sigmoid()))
        layers += self.unit(f"{name}.conv_pwl" if expands else f"{name}.conv_pw", next(norms))
        keeps_shape = stride == 1 and layers[0].in_channels == layers[-1].num_features
        return (Residual if keeps_shape else nn.Sequential)(*layers)

    def network(self):
        blocks = [
            self.block(f"blocks.{stage}.{at}", stride if at == 0 else 1)
            for stage, stride in enumerate(STRIDES)
            for at in range(4)
            if f"blocks.{stage}.{at}.conv_dw.weight" in self.state
        ]
        stem, head = self.unit("conv_stem", "bn1", 2), self.unit("conv_head", "bn2")
        pool = nn.AdaptiveAvgPool2d(1), nn.Flatten()
        classifier = self.loaded(nn.Linear(1280, 1000), "classifier")
        return nn.Sequential(*stem, nn.SiLU(), *blocks, *head, nn.SiLU(), *pool, classifier).eval()
