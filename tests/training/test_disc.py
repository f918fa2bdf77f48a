from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

from papilla.imaging.disc.networks import FINDER_STRIDE
from papilla.imaging.disc.shape import Disc
from tests.shared import real
from training.disc import examples, samples


@pytest.fixture
def phantom():
    """A white disc on grey."""
    outline = np.array(Disc.circle(240, 150, 48, 1.0).outline)
    pixels = np.full((320, 320, 4), (80, 80, 80, 255), np.uint8)
    rows, columns = np.indices((320, 320))
    inside = np.clip(24.5 - np.hypot(columns - 240, rows - 150), 0, 1)
    pixels[..., :3] += (175 * inside).round().astype(np.uint8)[..., None]
    return examples.Example("disc_idrid", [pixels], outline, outlined=True)


@pytest.fixture
def geometry_only(monkeypatch):
    monkeypatch.setattr(samples, "rephotograph", lambda *_, **__: None)
    monkeypatch.setattr(samples, "standardise", lambda planes, retina: planes)
    monkeypatch.setattr(samples, "alter_disc", lambda canvas, outline: outline)
    monkeypatch.setattr(samples, "add_lesions", lambda *_: None)
    monkeypatch.setattr(samples, "hide", lambda *_: None)


def positives(sample, example):
    drawn = [sample(example, np.random.default_rng(seed)) for seed in range(12)]
    found = [(picture[0] > 167, maps) for picture, maps, scores in drawn if scores[-1] == 1]
    assert len(found) > 4
    return found


@pytest.mark.usefixtures("geometry_only")
def test_targets_follow_the_disc_through_every_framing(phantom):
    for white, maps in positives(samples.outliner_sample, phantom):
        assert (
            abs(white.reshape(64, 2, 64, 2).mean(axis=(1, 3)) - maps[0]).sum() < 0.04 * maps.sum()
        )
    for white, maps in positives(samples.finder_sample, phantom):
        cell = np.array(np.unravel_index(maps[0].argmax(), maps[0].shape))
        assert white[tuple(cell * FINDER_STRIDE + FINDER_STRIDE // 2)]


@pytest.mark.usefixtures("geometry_only")
def test_the_refiners_target_is_the_discs_edge_in_a_mistaken_strip(phantom):
    for seed in range(8):
        picture, (target,), _ = samples.refiner_sample(phantom, np.random.default_rng(seed))
        depth = ((picture[0] - 80) / (255 - 80)).mean(axis=0).reshape(-1, 2).mean(axis=1)
        assert np.ptp(depth) > 0.03
        assert depth == pytest.approx(target.mean(axis=0), abs=0.015)
        assert depth.mean() == pytest.approx(target.mean(), abs=0.005)


def test_nothing_kept_for_evaluation_is_trained_on():
    data = real("rfmid2").parent
    paths = {path for _, path, _ in examples._listing(data)}
    edema = examples.rfmid_photographs(data, edema=True)
    tested = {
        row["file"].removeprefix("images/")
        for name in ("centres_idrid", "disc_idrid")
        for row in examples.rows(data / name / "truth.csv")
        if row["split"] == "test"
    }
    assert (len(edema), len(tested)) == (20, 102)
    assert paths.isdisjoint(edema)
    assert tested.isdisjoint(path.name for path in paths)
    folders = {path.relative_to(data).parts[0] for path in paths}
    assert folders.isdisjoint({"disc_drions", "disc_palm", "edema_crops"})


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("which", ["FINDER", "OUTLINER", "REFINER"])
def test_training_is_repeatable_and_its_export_agrees_with_torch(which, phantom, tmp_path):
    torch = pytest.importorskip("torch")
    pytest.importorskip("onnx")
    from training.disc import fitting
    from training.disc.network import export

    task = getattr(fitting, which)
    for name in ("first", "second"):
        torch.manual_seed(0)
        network = task.build()
        fitting.fit(task, network, [phantom, replace(phantom, source="rfmid2")], steps=3, seed=0)
        export(network, task.shape, tmp_path / name)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()

    pictures = torch.randn(2, 3, *task.shape)
    session = onnxruntime.InferenceSession(tmp_path / "first")
    exported = session.run(None, {"pictures": pictures.numpy()})
    for actual, expected in zip(exported, network(pictures), strict=True):
        np.testing.assert_allclose(actual, expected.detach(), atol=0.02)
