"""Prints what torchvision and Pillow make of one image, and the statistics of torchvision's draws."""

import base64
import io
import json

import numpy as np
import torch
import torchvision.transforms as T
import torchvision.transforms.functional as F
from PIL import Image
from torchvision.transforms import v2

torch.manual_seed(0)
pixels = np.random.default_rng(0).integers(0, 256, (13, 22, 3), dtype=np.uint8)
pixels[0, 0] = 90  # grey has no hue
photo = Image.fromarray(pixels)
x = F.to_tensor(photo)
file = io.BytesIO()
photo.save(file, "PNG")
LINEAR, CUBIC = T.InterpolationMode.BILINEAR, T.InterpolationMode.BICUBIC
MEAN, STD = [0.5, 0.4, 0.3], [0.2, 0.3, 0.4]

files = {
    "shrunk": F.resize(photo, [5, 9], LINEAR),
    "shrunk bicubic": F.resize(photo, [5, 9], CUBIC),
    "grown bicubic": F.resize(photo, [31, 22], CUBIC),
    "shorter": F.center_crop(F.resize(photo, 8, CUBIC), [5, 6]),
    "rounded down": F.crop(F.resize(photo, 8, LINEAR), 1, 3, 5, 6),
    "cropped": F.center_crop(photo, [10, 17]),
}
erased = F.erase(F.normalize(x, MEAN, STD), 2, 3, 4, 5, torch.tensor(0.5))
edits = {
    "mirrored": F.hflip(x),
    "upside down": F.vflip(x),
    "resized crop": F.resized_crop(x, 2, 3, 7, 15, [9, 6], LINEAR),
    "resized crop bicubic": F.resized_crop(x, 2, 3, 7, 15, [9, 6], CUBIC),
    "brightness": F.adjust_brightness(x, 1.3),
    "contrast": F.adjust_contrast(x, 1.4),
    "saturation": F.adjust_saturation(x, 1.5),
    "hue": F.adjust_hue(x, -0.3),
    "erased": erased * torch.tensor(STD)[:, None, None] + torch.tensor(MEAN)[:, None, None],
    **{mode: F.pad(x, 3, 0.25, mode) for mode in ["constant", "edge", "reflect", "symmetric"]},
}


def erasure():
    box = T.RandomErasing()(torch.ones(1, 13, 22))[0] == 0
    return box.any(1).sum(), box.any(0).sum()


def mixed(transform):
    images, labels = transform(torch.arange(2.0)[:, None, None, None].expand(2, 1, 13, 22), torch.arange(2))
    return labels[0, 0], images[0].mean(), images[0, 0, 0, 0]


def jitter():
    factors = T.ColorJitter.get_params([0.0, 2.5], [0.7, 1.3], None, [-0.1, 0.1])
    order = [i for i in factors[0].tolist() if i != 2]
    return factors[1 + order[0]], factors[1 + order[2]]


resized = T.RandomResizedCrop(8)
draws = {
    "crop": lambda: T.RandomCrop.get_params(torch.empty(1, 17, 26), (11, 22)),
    "resized crop": lambda: resized.get_params(x, resized.scale, resized.ratio),
    "fallback": lambda: resized.get_params(x, (1.0, 1.0), (0.5, 1.0)),
    "erasing": erasure,
    "jitter": jitter,
    "mixup": lambda: mixed(v2.MixUp(alpha=0.3, num_classes=2)),
    "cutmix": lambda: mixed(v2.CutMix(num_classes=2)),
}
print(json.dumps({
    "File": base64.b64encode(file.getvalue()).decode(),
    "Image": x.permute(1, 2, 0).flatten().tolist(),
    "Files": {name: base64.b64encode(image.tobytes()).decode() for name, image in files.items()},
    "Edits": {name: image.permute(1, 2, 0).flatten().tolist() for name, image in edits.items()},
    "Draws": {name: [[float(v) for v in draw()] for _ in range(20 if name == "fallback" else 1500)] for name, draw in draws.items()},
}))
