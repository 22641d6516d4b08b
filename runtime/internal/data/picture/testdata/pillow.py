"""Prints image files as JSON, each with the pixels that Pillow reads from it."""

import base64
import io
import json

import numpy as np
from PIL import Image, ImageOps

EXACT, LOSSY = 1e-7, 10 / 255  # Decoders differ in how they spread subsampled colour.
y, x = np.mgrid[:40, :56]
photo = Image.fromarray(np.dstack([x * 4, y * 6, x * 2 + y * 3]).astype("uint8"))
cases = []


def add(image, kind, tolerance=EXACT, refusal="", orientation=None, **options):
    name, file = f"{image.mode} {kind} {orientation} {options}", io.BytesIO()
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][0x0112] = orientation
    image.save(file, kind, **options)
    read = ImageOps.exif_transpose(Image.open(file))
    if read.mode.startswith("I;16"):
        want = np.asarray(read)[..., None] / 65535
    else:
        white = Image.new("RGBA", read.size, "white")
        want = np.asarray(Image.alpha_composite(white, read.convert("RGBA")))[..., :3] / 255
    shape = dict(zip(["Height", "Width", "Channels"], want.shape))
    content = base64.b64encode(file.getvalue()).decode()
    cases.append(dict(Name=name, File=content, Shape=shape, Want=want.ravel().tolist(), Tolerance=tolerance, Refusal=refusal))


cutout = photo.copy()
cutout.putalpha(Image.fromarray((x > 20).astype("uint8") * 255))
for kind in ["PNG", "GIF", "BMP", "TIFF"]:
    for image in [photo, photo.convert("L"), photo.convert("P"), photo.convert("1")]:
        add(image, kind)
for image in [photo, cutout]:
    add(image, "WEBP", lossless=True)
    add(image, "WEBP", LOSSY, quality=95)
add(cutout, "PNG")
add(cutout, "GIF")
add(photo, "TIFF", compression="tiff_lzw")
add(photo, "GIF", save_all=True, append_images=[ImageOps.invert(photo)])
add(photo, "WEBP", refusal="save it again", save_all=True, append_images=[ImageOps.invert(photo)])
add(photo.convert("CMYK"), "JPEG", LOSSY)

for kind in ["PNG", "TIFF"]:
    add(Image.fromarray((x + 3 * y).astype("uint16")), kind)  # all within the low byte
    add(Image.fromarray((x * 1111 + y).astype("uint16")), kind)
for orientation in range(1, 9):
    add(photo, "PNG", orientation=orientation)
    add(photo, "TIFF", orientation=orientation)
    add(photo, "WEBP", orientation=orientation, lossless=True)
    add(photo, "JPEG", LOSSY, orientation=orientation)

for blocks in [1, 4, 12, 34, 35]:  # The photo has 35 blocks.
    add(photo, "JPEG", LOSSY, restart_marker_blocks=blocks)
    add(photo, "JPEG", LOSSY, restart_marker_blocks=blocks, progressive=True, subsampling="4:4:4")
    add(photo.convert("L"), "JPEG", LOSSY, restart_marker_blocks=blocks, progressive=True)
    add(photo, "JPEG", LOSSY, "jpegtran" if blocks < 35 else "", restart_marker_blocks=blocks, progressive=True)
print(json.dumps(cases))
