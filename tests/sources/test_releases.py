import csv
from collections import Counter

import pytest

from papilla.schema.errors import Refusal
from papilla.sources.options import Options
from papilla.sources.reading import read
from papilla.sources.scan import scan
from tests.shared import real
from tests.sources.layouts import labels, lay_out, listing, problems, zipped

TRAINING = (
    "\ufeffID,Disease_Risk,ODE,AION\r\n1,1,1,0\r\n2,1,0,1\r\n3,0,0,0\r\n4,1,0,0\r\n5,1,1,0\r\n"
)
TESTING = "\ufeffID,Disease_Risk,ODE,AION\r\n1,0,0,0\r\n"
SHEETS = {"RFMiD_Training_Labels.csv": TRAINING, "RFMiD_Testing_Labels.csv": TESTING}


def test_rfmid2_as_released():
    found = scan(real("rfmid2"), Options())
    assert found.source == "rfmid2"
    assert Counter(labels(found, "edema").values()) == {True: 20, False: 628, None: 6}
    assert Counter(p.kind for p in found.problems) == {
        "row_without_file": 212,
        "file_without_row": 6,
    }
    assert {r.attributes["split"] for r in found.records} == {"train", "validation", "test"}
    assert all(len(r.attributes) == 52 and "ON" in r.attributes for r in found.records if r.labels)


def test_rfmids_real_sheets_label_each_split(tmp_path):
    members, expected = {}, {}
    for outer, inner, name in [
        ("Training_Set/Training_Set", "Training", "Training"),
        ("Evaluation_Set", "Validation", "Validation"),
        ("Test_Set", "Test", "Testing"),
    ]:
        sheet = real(f"rfmid_labels/RFMiD_{name}_Labels.csv")
        members[f"{outer}/{sheet.name}"] = sheet.read_bytes()
        for row in csv.DictReader(sheet.read_text("utf-8-sig").splitlines()):
            expected[f"{outer}/{inner}/{row['ID']}.png"] = row["ODE"] == "1"
    found = scan(zipped(tmp_path / "a.zip", members | dict.fromkeys(expected, "")), Options())
    assert (found.source, labels(found, "edema"), found.problems) == ("rfmid", expected, [])
    assert sum(expected.values()) == 96


def test_a_row_never_takes_another_splits_photograph(tmp_path):
    files = [
        "Images/a. Training Set/1.png",
        "Images/c. Testing Set/1.png",
        "Images/c. Testing Set/5.png",
    ]
    sheets = {f"Groundtruths/{name}": text for name, text in SHEETS.items()}
    found = listing(lay_out(tmp_path, *files, sheets=sheets))
    assert labels(found, "edema") == dict(zip(files, [True, False, None], strict=True))


@pytest.mark.parametrize(
    ("positive", "controls", "expected"),
    [
        (["ODE", "AION"], [], [True, True, False, False]),
        ([], ["WNL"], [True, None, False, None]),
        (["ode", "aion"], ["Disease_Risk=0"], [True, True, False, None]),
    ],
)
def test_columns_and_controls_can_be_chosen(tmp_path, positive, controls, expected):
    root = lay_out(tmp_path / "Training", *(f"{n}.png" for n in (1, 2, 3, 4)), sheets=SHEETS)
    found = listing(root, positive=positive, controls=controls)
    assert list(labels(found, "edema").values()) == expected


def test_photographs_of_an_unknown_or_another_split_are_refused(tmp_path):
    with pytest.raises(Refusal, match="which split"):
        listing(lay_out(tmp_path / "images", "1.png", sheets=SHEETS))
    with pytest.raises(Refusal, match="not the sheet of Test"):
        listing(
            lay_out(tmp_path / "Test", "1.png"),
            labels=tmp_path / "images/RFMiD_Training_Labels.csv",
        )


def test_a_folder_of_the_splits_archives_is_read_in_place(tmp_path):
    for split, (name, text) in zip(("Training_set", "Test_set"), SHEETS.items(), strict=True):
        zipped(tmp_path / f"{split}.zip", {name: text, "1.png": split})
    found = listing(tmp_path)
    assert [(read(r.location), r.labels["edema"]) for r in found.records] == [
        (b"Test_set", False),
        (b"Training_set", True),
    ]


@pytest.mark.parametrize(
    ("folder", "source", "camera"),
    [("RIST", None, "TRC 50EX"), ("UTHSC_SA", None, "Canon CF-60uv"), ("x", "rist", "TRC 50EX")],
)
def test_the_clinics_sets_keep_camera_fields_and_manual_discs(tmp_path, folder, source, camera):
    photograph = real("pdr_idrid/images/IDRiD_005.jpg").read_bytes()
    sheet = "Image,NVD,FOV,Field,OD x,OD y,OD diameter\nIDRiD_005,1,50°,2,900,1400,520\n"
    root = lay_out(tmp_path / folder, sheets={"IDRiD_005.jpg": photograph, "grading.csv": sheet})
    [record] = listing(root, source=source).records
    assert (record.labels, record.disc) == ({"nvd": True}, (900, 1400, 520))
    expected = {"NVD": "1", "camera": camera, "field_of_view": "50", "photographic_field": "2"}
    assert record.attributes == expected


def test_a_list_of_urls_needs_no_header(tmp_path):
    urls = ["https://a.example/w_1,h_2/x.jpg", "http://a.example/y?id=3"]
    text = "\n".join(["# found by search", *urls, urls[0], "", "file:///x.jpg"])
    found = listing(lay_out(tmp_path, sheets={"list.txt": text}) / "list.txt")
    assert (found.source, [record.location.url for record in found.records]) == ("web", urls)
    assert problems(found) == [("bad_row", "file:///x.jpg")]


def test_a_sheet_of_urls_has_labels_and_keeps_no_password(tmp_path):
    sheet = "id,Image,edema\n1,https://a.example/x.jpg,1\n2,https://me:hunter2@a.example/y.jpg,0\n"
    found = listing(lay_out(tmp_path, sheets={"found.csv": sheet}))
    assert labels(found, "edema") == {"https://a.example/x.jpg": True}
    assert problems(found) == [("bad_row", "found.csv row 3")]
    assert "hunter2" not in repr(found)


def test_labels_after_urls_need_a_header(tmp_path):
    lay_out(tmp_path, sheets={"u.csv": "https://a.example/x.jpg,1\nhttps://a.example/y.jpg,0\n"})
    with pytest.raises(Refusal, match="url,label"):
        listing(tmp_path / "u.csv")
