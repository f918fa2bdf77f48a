"""CPU time of scanning, reading, decoding and fingerprinting, and how well copies are told apart.

Usage: python benchmarks/ingestion.py [SHARED_FOLDER]
"""

import io
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from papilla.imaging.fingerprint import BITS, fingerprint, near_duplicates
from papilla.imaging.photograph import Photograph
from papilla.sources.options import Options
from papilla.sources.reading import read
from papilla.sources.scan import find_photographs, scan

SETS = ["rfmid2", "edema_crops", "centres_idrid/images", "disc_drions/images", "disc_palm/images"]
SETS += ["vessels_chase/images", "vessels_hrf/images"]


def seconds(work: Callable[..., object], *arguments: object, repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def scanning(count: int) -> None:
    """Synthetic: empty files, and a sheet that names them without folder or suffix."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, packed = Path(scratch, "folder"), Path(scratch, "packed.zip")
        folder.mkdir()
        sheet = "ID,label,patient\n" + "".join(f"{n},{n % 2},{n // 2}\n" for n in range(count))
        (folder / "labels.csv").write_text(sheet)
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr("labels.csv", sheet)
            for n in range(count):
                (folder / f"{n}.jpg").touch()
                archive.writestr(f"images/{n}.jpg", "x")
        times = [seconds(scan, path, Options()) for path in (folder, packed)]
        records = scan(packed, Options()).records
        each = seconds(lambda: [read(record.location) for record in records]) / count
    print(f"{count} files: folder {times[0]:.2f} s, ZIP {times[1]:.2f} s; read {each * 1e6:.0f} µs")


def decoding(data: bytes) -> None:
    def papilla(reduction: int) -> object:
        return Photograph(data).pixels(1 / reduction)

    def opencv(reduction: int) -> object:
        flags = cv2.IMREAD_COLOR_RGB | (8 * reduction if reduction > 1 else 0)
        return cv2.imdecode(np.frombuffer(data, np.uint8), flags)

    def pillow(reduction: int) -> object:
        image = Image.open(io.BytesIO(data))
        image.draft("RGB", (image.width // reduction, image.height // reduction))
        return np.asarray(image)

    for decode in (papilla, opencv, pillow):
        times = [f"1/{r}: {seconds(decode, r, repeats=9) * 1e3:.1f} ms" for r in (1, 2, 4, 8)]
        print(decode.__name__, *times, sep="  ")


def copies(pixels: NDArray) -> dict[str, tuple[NDArray, int]]:
    """Each with its JPEG quality."""
    return {
        "saved again": (pixels, 50),
        "halved": (cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 75),
        "squashed": (cv2.resize(pixels, (224, 224)), 75),
        "padded": (np.pad(pixels, ((90, 110), (50, 70), (0, 0))), 85),
    }


def matching(files: list[Path]) -> None:
    codes, found, spent = [], [], 0.0
    for number, file in enumerate(files):
        photograph = Photograph(file.read_bytes())
        codes.append(fingerprint(photograph))
        spent += seconds(fingerprint, photograph)  # already decoded
        if number % 10 == 0:
            pixels = photograph.pixels(600 / max(photograph.width, photograph.height))
            for copy, quality in copies(pixels[..., ::-1]).values():
                data = cv2.imencode(".jpg", copy, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
                pair = [codes[-1], fingerprint(Photograph(data.tobytes()))]
                found.append(bool(near_duplicates(pair)))
    print(f"{len(files)} photographs: {spent / len(files) * 1e3:.2f} ms a fingerprint")
    print(f"{len(near_duplicates(codes))} pairs; {sum(found)} of {len(found)} made copies match")


def searching(count: int) -> None:
    """Synthetic fingerprints: the first 1,000 have a copy that differs in an eighth of its bits."""
    random = np.random.default_rng(0)
    codes = random.integers(0, 256, (count, BITS // 8), np.uint8)
    noise = np.bitwise_and.reduce(random.integers(0, 256, (3, *codes.shape), np.uint8))
    alike = [*map(bytes, codes[0] ^ noise)]
    codes[-1000:] = codes[:1000] ^ noise[:1000]
    distinct, pairs = [*map(bytes, codes)], []
    spent = seconds(lambda: pairs.extend(near_duplicates(distinct)))
    print(f"{count} fingerprints: {spent:.2f} s, {len(pairs)} of 1000 copies found", end="; ")
    print(f"all alike: {seconds(near_duplicates, alike):.2f} s")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    public = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared", "data")
    decoding((public / "pdr_idrid/images/IDRiD_005.jpg").read_bytes())
    matching(find_photographs([public / name for name in SETS]))
    for size in (10_000, 100_000):
        searching(size)
        scanning(size)
