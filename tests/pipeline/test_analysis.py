"""`papilla analyze`: its tables and masks against the truth of synthetic photographs."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from papilla import api
from papilla.imaging.synthetic import draw
from papilla.pipeline.files import manual_discs, photographs_in
from papilla.pipeline.tables import table_file
from papilla.schema.errors import Refusal
from tests.deployments import read_table
from tests.sources.layouts import lay_out

EYE = draw(7)


def read_mask(path):
    return np.asarray(Image.open(path).convert("L")) > 127


def test_every_file_ends_with_masks_and_features_or_a_reason(laptop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("in/left", "in/right"):
        Path(name).mkdir(parents=True)
    Image.fromarray(EYE.pixels).save("in/left/eye.png")
    Image.fromarray(EYE.pixels[..., 1]).save("in/right/eye.png")
    Image.new("RGB", (300, 300), "black").save("in/blank.jpg")
    Path("=broken.jpg").write_text("no")

    result = laptop.call("analyze", "in", "=broken.jpg", "--out", "in/out", "--overlays")

    assert [result[key] for key in ("photographs", "ok", "declined", "failed")] == [4, 1, 2, 1]
    blank, colour, grey, broken = read_table(Path("in/out/results.csv"))
    assert (blank["status"], broken["status"], broken["file"]) == (
        "declined",
        "failed",
        "./=broken.jpg",
    )
    assert (colour["file"], colour["status"], colour["reason"]) == ("in/left/eye.png", "ok", "")
    assert "greyscale" in grey["reason"]
    assert colour["disc_mask"] != grey["disc_mask"]
    found = [float(colour[f"disc_{name}"]) for name in ("x", "y", "diameter")]
    assert found == pytest.approx([EYE.disc_x, EYE.disc_y, EYE.disc_diameter], abs=10)
    disc, vessels = (read_mask(f"in/out/{colour[name]}") for name in ("disc_mask", "vessel_mask"))
    assert disc.shape == vessels.shape == (640, 640)
    assert disc.sum() == pytest.approx(np.pi * found[2] ** 2 / 4, rel=0.05)
    assert EYE.vessels[vessels].mean() > 0.6
    assert Image.open(f"in/out/{colour['overlay']}").size == (1400, 1400)
    full, partial = read_table(Path("in/out/features.csv"))
    assert len(full) == 1 + 27 + 1248
    assert [sum(map(bool, row.values())) for row in (full, partial)] == [1 + 27 + 1248, 1 + 1248]
    assert not laptop.settings.home.exists()

    assert laptop.call("analyze", "in", "--out", "in/out", "--steps", "disc")["photographs"] == 3
    cohort = laptop.call("dataset", "add", "d", "in", "--positive", "left", "--dry-run")
    assert (cohort["photographs"], cohort["labels"]["any"]) == (3, {"positive": 1, "negative": 1})


def test_manual_discs_come_from_a_sheet(laptop, tmp_path):
    for name in ("a.png", "b.png", "c.png"):
        Image.fromarray(EYE.pixels).save(tmp_path / name)
    sheet = tmp_path / "discs.csv"
    sheet.write_text("file,disc_x,disc_y,disc_diameter\na.png,300,310,80\nb.png,3000,310,80")

    laptop.call("analyze", tmp_path, "--out", tmp_path / "out", "--steps", "disc", "--discs", sheet)

    manual, outside, automatic = read_table(tmp_path / "out" / "results.csv")
    assert (manual["disc_x"], manual["disc_diameter"], manual["vessel_mask"]) == (
        "300.0",
        "80.0",
        "",
    )
    assert "outside the 640 x 640 photograph" in outside["reason"]
    assert float(automatic["disc_x"]) == pytest.approx(EYE.disc_x, abs=6)


def test_only_a_sheets_discs_matter_and_an_unreadable_one_is_refused(tmp_path):
    lay_out(tmp_path, "one/a.png", "two/b.png")
    paths, sheet = [tmp_path / "one", tmp_path / "two" / "b.png"], tmp_path / "discs.csv"
    header = "file,label,eye,disc_mask,disc_x,disc_y,disc_diameter\n"
    sheet.write_text(f"{header}a,3,both,gone.png,300,310,80")
    assert manual_discs(sheet, paths, photographs_in(paths)) == {paths[0] / "a.png": (300, 310, 80)}
    sheet.write_text(f"{header}a,,,,300,310,80\nb,,,,1.421,310,80")
    with pytest.raises(Refusal, match=r"row 3 has '1\.421'"):
        manual_discs(sheet, paths, photographs_in(paths))


@pytest.mark.parametrize("text", ["file,disc_x\nz,1", "x,y\n1,2", "url\nhttps://example.org/a.png"])
def test_a_useless_sheet_of_discs_is_refused_in_the_terms_of_analyze(tmp_path, text):
    lay_out(tmp_path, "a.png", sheets={"discs.csv": text})
    with pytest.raises(Refusal, match=r"Correct the sheet\.$|needs the columns file, disc_x"):
        manual_discs(tmp_path / "discs.csv", [tmp_path], [tmp_path / "a.png"])


def test_a_table_never_replaces_a_photograph(tmp_path):
    photograph = lay_out(tmp_path, "a.JPG") / "a.JPG"
    with pytest.raises(Refusal, match="named as a photograph"), table_file(photograph, ["file"]):
        pass
    assert photograph.read_text() == "a.JPG"


def test_wrong_requests_are_refused_before_anything_is_written(laptop, tmp_path):
    for arguments, message in (
        ([tmp_path, "--steps", "disk"], "no step 'disk'"),
        ([tmp_path / "nowhere"], "does not exist"),
        ([tmp_path], "no photographs"),
    ):
        with pytest.raises(Refusal, match=message):
            laptop.call("analyze", *arguments, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def variant(name):
    """A file, and the scale and shift that take the clean photograph's coordinates to its own."""
    clean, same = Image.fromarray(EYE.pixels), ((1, 1), (0, 0))
    match name:
        case "rotated":
            (exif := Image.Exif())[0x0112] = 6
            return saved(clean.rotate(90), "JPEG", quality=95, exif=exif), *same
        case "RGBA" | "CMYK":
            return saved(clean.convert(name), "TIFF"), *same
        case "white background":
            outside = EYE.pixels.max(axis=2, keepdims=True) < 5
            return np.where(outside, np.uint8(255), EYE.pixels), *same
        case "padded":
            return saved(ImageOps.expand(clean, (300, 40))), (1, 1), (300, 40)
        case "no border":
            return EYE.pixels[190:450, 45:595], (1, 1), (-45, -190)
        case "squashed":
            return saved(clean.resize((480, 640))), (0.75, 1), (0, 0)
        case "16 bits":
            return EYE.pixels.astype(np.uint16) * 257, *same
    return EYE.pixels / 255, *same


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize(
    "name",
    [
        "rotated",
        "RGBA",
        "CMYK",
        "white background",
        "padded",
        "no border",
        "squashed",
        "16 bits",
        "floats",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_disc(name, method):
    source, scale, shift = variant(name)
    clean, found = (api.measure(s, ["disc"], disc_method=method).disc for s in (EYE.pixels, source))
    expected = np.array([clean.x, clean.y]) * scale + shift
    assert (found.x, found.y) == pytest.approx(expected, abs=0.06 * clean.diameter)
    assert found.diameter == pytest.approx(clean.diameter * scale[0], rel=0.1)


def test_an_array_that_is_no_photograph_is_refused():
    with pytest.raises(Refusal, match=r"shape \(3, 64, 64\)"):
        api.measure(np.zeros((3, 64, 64)))
