"""Pictures as samples, held against Pillow."""

import struct
import zlib

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from reading import metric_of, values_of
from torch import nn

from fixtures import recipes
from fixtures.networks import Function

IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def blocks(mode="RGB"):
    colours = torch.randint(256, (6, 9, 4), dtype=torch.uint8).numpy()
    return Image.fromarray(colours.repeat(9, 0).repeat(9, 1)).convert(mode)


def as_pillow_has_it(path, size=None, resample=Image.BILINEAR, numbers=IMAGENET):
    """Resized, and cropped or padded to 28 by 28."""
    picture = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    size = size or [32 * side // min(picture.size) for side in picture.size]
    canvas = Image.new("RGB", (28, 28), tuple(round(255 * mean) for mean in numbers[0]))
    corner = [-round((side - 28) / 2) if side > 28 else (28 - side) // 2 for side in size]
    canvas.paste(picture.resize(size, resample), corner)
    mean, deviation = map(torch.tensor, numbers)
    return (
        ((torch.tensor(np.array(canvas)) / 255 - mean) / deviation)
        .permute(2, 0, 1)[None]
        .contiguous()
    )


def levels_from(twinlens, expected, path, *flags, deviation=0.224):
    """The largest difference between Twinlens's pixels and these, in levels of 255."""
    stored = Function(lambda m, _: m.pixels.clone(), pixels=expected)
    files = recipes.save_pair(
        stored, Function(lambda _, x: x.clone()), [(expected,)], twinlens.folder
    )
    (result,) = twinlens.report(*files[:3], path, *flags)["candidates"]
    return result["output_results"][0]["statistics"]["max_error"] * 255 * deviation


@pytest.mark.parametrize(
    ("name", "mode", "orientation"),
    [("a.png", "RGB", turn) for turn in range(1, 9)]
    + [("a.png", "L", 1), ("a.png", "RGBA", 1), ("a.png", "P", 1), ("a.JPG", "RGB", 6)]
    + [("a.webp", "RGB", 8), ("a.bmp", "RGB", 1), ("a.tiff", "RGB", 1), ("a.tif", "L", 1)],
)
def test_formats_and_rotations(twinlens, name, mode, orientation):
    path = twinlens.folder / "pictures" / name
    path.parent.mkdir()
    exif = Image.Exif()
    exif[274] = orientation
    blocks(mode).save(path, exif=exif)
    assert levels_from(twinlens, as_pillow_has_it(path), path.parent) < 2.1


def test_preprocessing(twinlens):
    blocks().save(path := twinlens.folder / "a.png")
    own = [0.5, 0.4, 0.3], [1, 2, 3]
    flags = "--mean", *own[0], "--std", *own[1]
    assert (
        levels_from(twinlens, as_pillow_has_it(path, numbers=own), path, *flags, deviation=1) < 2.1
    )
    for flags, options in (
        (["--interpolation", "bicubic"], {"resample": Image.BICUBIC}),
        (["--crop-mode", "squash"], {"size": (32, 32)}),
        (["--crop-mode", "border"], {"size": (32, 21)}),
    ):
        expected = as_pillow_has_it(path, **options)
        assert levels_from(twinlens, expected, path, *flags) < 2.1
        assert levels_from(twinlens, expected, path) > 5


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp", "tiff"])
def test_half_a_picture_is_named(twinlens, quantized, suffix):
    (twinlens.folder / "pictures").mkdir()
    for name in "abc":
        blocks().save(path := twinlens.folder / f"pictures/{name}.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    blocks().save(twinlens.folder / "pictures/d.png")
    assert f"c.{suffix}: is damaged" in twinlens.refusal(*quantized[:3], "pictures")


def test_a_picture_too_large_to_decode(twinlens, quantized):
    blocks().save(path := twinlens.folder / "a.png")
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 30000, 30000) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    assert "million pixels" in twinlens.refusal(*quantized[:3], "a.png")


@pytest.mark.parametrize("shape", [(12, 12, 3), (7, 12, 12, 3)])
def test_a_channels_last_array_is_named(twinlens, quantized, shape):
    np.save(twinlens.folder / "a.npy", np.zeros(shape, np.uint8))
    assert "channels-last" in twinlens.refusal(*quantized[:3], "a.npy")


def test_no_picture_is_passed_over_silently(twinlens, quantized):
    (twinlens.folder / "pictures/more").mkdir(parents=True)
    for name in ("a.png", "b.png", "c.png", "d.gif", ".e.png", "more/f.png"):
        blocks().save(twinlens.folder / "pictures" / name)
    warnings = " ".join(twinlens.report(*quantized[:3], "pictures")["warnings"])
    assert all(words in warnings for words in ("d.gif", ".e.png", "such as more", "the last 1 row"))


def test_class_folders_are_numbered_in_plain_name_order(twinlens):
    brightest = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()).eval()
    blind = Function(
        lambda m, x: m.pool(x * m.sight),
        pool=brightest,
        sight=torch.tensor([1.0, 1, -9])[:, None, None],
    )
    files = recipes.save_pair(brightest, blind, [(torch.randn(2, 3, 8, 8),)], twinlens.folder)[:3]
    colours = {"10": "red", "9/nested": "lime", "<b>": "blue"}
    for folder, colour in colours.items():
        (twinlens.folder / "classes" / folder).mkdir(parents=True)
        for at in range(2):
            Image.new("RGB", (9, 9), colour).save(twinlens.folder / f"classes/{folder}/{at}.png")
    report = twinlens.report(*files, "classes", "--mean", 0, 0, 0)
    assert (report["class_names"], report["warnings"]) == (["10", "9", "<b>"], [])
    assert values_of(metric_of(report["candidates"][0], "accuracy")) == pytest.approx([1, 4 / 6])
    first = report["candidates"][0]["answers"]["changed_examples"][0]
    assert (first["file"], first["label"], first["picture"]) == ("<b>/0.png", 2, True)
    twinlens.run("export", "report.json", "--output", "report.html")
    assert "&lt;b&gt;/0.png" in (twinlens.folder / "report.html").read_text()
