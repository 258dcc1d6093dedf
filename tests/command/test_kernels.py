"""The operators that Twinlens implements itself, bit for bit against PyTorch's.

The reference computes each result; the candidate only returns what PyTorch got.
"""

import pytest
import torch
import torch.ao.quantization.fx._decomposed  # noqa: F401
import torchao.quantization.quant_primitives  # noqa: F401

from fixtures.networks import Function

Q = torch.ops.quantized_decomposed


def assert_bit_exact(twinlens, function, sample):
    results = function(*sample)
    answers = {f"answer{at}": result for at, result in enumerate(results)}
    computing = Function(lambda _, *inputs: function(*inputs))
    stored = Function(lambda m, *_: [getattr(m, name).clone() for name in answers], **answers)
    outputs = twinlens.compare(computing, stored, [sample])["outputs"]
    assert len(outputs) == len(results)
    wrong = [at for at, o in enumerate(outputs) if not (o.get("exact") or o.get("agreement") == 1)]
    assert not wrong


def awkward_values(scale):
    """Ties and their neighbours, where dividing and multiplying round apart."""
    ties = (torch.arange(-320, 320) + 0.5) * scale
    near_ties = [ties, ties.nextafter(ties * 2), ties.nextafter(ties * 0), torch.randn(640) * 9]
    return torch.stack(near_ties).reshape(8, 320)


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [(torch.uint8, 0, 255), (torch.int8, -127, 127), (torch.int16, -32768, 32767)],
)
def test_per_tensor(twinlens, dtype, low, high):
    def function(x, scale, zero):
        results = []
        for source in (x, x.half(), x.bfloat16()):
            levels = Q.quantize_per_tensor(source, 0.037, 3, low, high, dtype)
            results += [levels, Q.dequantize_per_tensor(levels, 0.037, 3, low, high, dtype)]
        half = Q.dequantize_per_tensor(levels, 0.037, 3, low, high, dtype, out_dtype=torch.half)
        levels = Q.quantize_per_tensor.tensor(x, scale, zero, low, high, dtype)
        values = Q.dequantize_per_tensor.tensor(levels, scale, zero, low, high, dtype)
        chosen = Q.choose_qparams.tensor(x, low, high, 2**-12, dtype)
        symmetric = Q.choose_qparams_symmetric.tensor(x, low, high, 2**-12, dtype)
        return [*results, half, levels, values, *chosen, *symmetric]

    sample = (awkward_values(0.037), torch.tensor([0.037]).double(), torch.tensor([3]))
    assert_bit_exact(twinlens, function, sample)


@pytest.mark.parametrize("scale_type", [torch.float32, torch.float64])
def test_per_channel_token_and_group(twinlens, scale_type):
    int8 = (-128, 127, torch.int8)

    def function(x, scales, zeros):
        by_channel = Q.quantize_per_channel(x, scales[:, 0], zeros[:, 0], 0, *int8)
        by_token = Q.quantize_per_token(x, scales[:, :1], zeros[:, :1], *int8)
        by_group = Q.quantize_per_channel_group(x, scales, zeros, *int8, 32)
        return [
            by_channel,
            by_token,
            by_group,
            Q.dequantize_per_channel(by_channel, scales[:, 0], zeros[:, 0], 0, *int8),
            Q.dequantize_per_channel(by_channel, scales[:, 0], None, 0, *int8),
            Q.dequantize_per_token(by_token, scales[:, :1], zeros[:, :1], *int8, torch.float32),
            Q.dequantize_per_channel_group(by_group, scales, zeros, *int8, 32, torch.float32),
            Q.fake_quant_per_channel(x, scales[:, 0], zeros[:, 0], 0, -128, 127),
            *Q.choose_qparams_per_token(x, torch.int8),
            *Q.choose_qparams_per_token_asymmetric(x, torch.int8),
            Q.convert_element_type.no_fuse(x, torch.half),
        ]

    scales = torch.full((8, 10), 0.037, dtype=scale_type) * torch.randint(1, 3, (8, 10))
    sample = (awkward_values(0.037), scales, torch.randint(-5, 5, (8, 10)))
    assert_bit_exact(twinlens, function, sample)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_torchao(twinlens, dtype):
    ao = torch.ops.torchao

    def function(x):
        results = []
        for mapping, block, limits in (
            ("ASYMMETRIC", [1, 32], (-8, 7)),
            ("SYMMETRIC", [1, 320], (-128, 127)),
            ("SYMMETRIC_NO_CLIPPING_ERR", [8, 320], (None, None)),
        ):
            scale, zero = ao.choose_qparams_affine(x, mapping, block, torch.int8, *limits)
            levels = ao.quantize_affine(x, block, scale, zero, torch.int8, *limits)
            results += [
                scale,
                zero,
                levels,
                ao.dequantize_affine(levels, block, scale, zero, torch.int8, *limits, dtype),
            ]
        scale = ao.choose_scale_float8(x, [1, 320])
        levels = ao.quantize_affine_float8_non_decomposed(x, scale)
        return [*results, scale, levels, ao.dequantize_affine_float8_non_decomposed(levels, scale)]

    assert_bit_exact(twinlens, function, (awkward_values(0.037).to(dtype),))
