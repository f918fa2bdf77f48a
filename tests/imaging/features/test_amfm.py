import numpy as np
import pytest
from scipy import fft

from papilla.imaging.features import amfm, channels
from papilla.imaging.features.channels import BANDS, PADDED, SKIRT
from papilla.imaging.vessels.region import MEASURED
from tests.imaging.phantoms import EVERYWHERE, RADIUS, X, Y, photographed

MIDDLE = np.s_[260:660, 260:660]


def wave(phase, amplitude=0.2):
    return (120 * np.exp(amplitude * np.cos(phase)) - amfm.DARKEST).round().astype(np.uint8)


def angle_between(first, second):
    return np.abs((first - second + np.pi / 2) % np.pi - np.pi / 2)


@pytest.mark.parametrize("name", ["H", "M", "L", "VL", "U"])
@pytest.mark.parametrize("direction", [(1.5, 0.5), (-0.5, 1.5), (1.5, -1.5)])
def test_a_wave_has_its_amplitude_frequency_and_angle(name, direction):
    x, y = np.array(direction) * BANDS[name].top / 2
    found = amfm.maps(wave(x * X + y * Y), EVERYWHERE, "H+M+L+VL+U")
    amplitude, frequency, angle = (estimate[MIDDLE] for estimate in found)
    np.testing.assert_allclose(amplitude, 0.2, rtol=0.05)
    np.testing.assert_allclose(frequency, np.hypot(x, y), rtol=0.02)
    assert angle_between(angle, np.arctan2(y, x)).max() < 0.02


def test_a_chirp_is_followed_across_the_bands():
    rate = 2.4 / 400
    _, frequency, angle = amfm.maps(wave(rate * RADIUS**2 / 2), EVERYWHERE, "H+M+L+VL+U")
    ring = (RADIUS > 80) & (RADIUS < 400)
    assert np.percentile(np.abs(frequency - rate * RADIUS)[ring], 95) < 0.04
    assert np.percentile(angle_between(angle, np.arctan2(Y, X))[ring], 95) < 0.05


def test_a_band_is_deaf_to_the_others():
    green = wave(0.6 * X + 0.2 * Y)
    heard = {name: amfm.maps(green, EVERYWHERE, name)[0][MIDDLE].max() for name in ("M", "L", "VL")}
    assert heard["L"] > 0.19
    assert max(heard["M"], heard["VL"]) < 0.005


def test_the_bank_has_thirty_channels_and_a_low_pass():
    assert [len(band.channels) for band in BANDS.values()] == [6, 6, 6, 6, 6, 1]


@pytest.mark.parametrize("name", BANDS)
def test_reduced_channels_match_full_size_filtering(name):
    band, image = BANDS[name], np.random.default_rng(0).normal(size=(PADDED,) * 2).astype("f4")

    def response(low, high):
        centre = (low + high) / 4 * band.top  # the skirts of H wrap around at pi
        omega = centre + (2 * np.pi * fft.fftfreq(PADDED) - centre + np.pi) % (2 * np.pi) - np.pi
        units = omega / (band.top / 2)
        rise, fall = (np.clip(d / (2 * SKIRT) + 0.5, 0, 1) for d in (units - low, high - units))
        half_pixel = np.exp(-0.5j * omega)  # the cells' centres lie between pixels
        return (np.sin(np.pi / 2 * rise) * np.sin(np.pi / 2 * fall)) ** 2 * half_pixel

    rows, columns = (
        np.random.default_rng(1).integers(9, 110, (2, 2000)) * band.step + band.step // 2
    )
    transformed, plain = fft.fft2(image), []
    for x, y in band.channels:
        signal = fft.ifft2(transformed * np.outer(response(*y), response(*x)).astype("c8"))
        here = signal[rows, columns]
        along, down = (
            np.angle(signal[rows + i, columns + j] / here + here / signal[rows - i, columns - j])
            for i, j in ((0, 1), (1, 0))
        )
        plain.append([2 * np.abs(here), along, down])
    plain = np.array(plain)
    amplitude, along, down = plain[plain[:, 0].argmax(axis=0), :, np.arange(2000)].T

    found = channels.demodulate(channels.spectrum(image), band, rows, columns)
    np.testing.assert_allclose(found[0], amplitude, rtol=1e-3)
    assert np.median(np.abs(found[1] - np.hypot(along, down))) < 0.02 * band.top
    assert np.median(angle_between(found[2], np.arctan2(down, along))) < 0.03


def test_angles_spread_as_a_vessel_grows_more_tortuous():
    """The paper's Figures 5 and 6."""
    spreads = []
    for swing in (0, 8, 20):
        slope = swing / 25 * np.cos(Y / 25)
        vessel = np.abs(X - swing * np.sin(Y / 25)) < 3 * np.hypot(1, slope)
        measured = vessel & (np.abs(Y) < 400)
        shares = amfm.histograms(photographed(vessel, depth=0.5), measured)
        angles = shares[amfm.COMBINATIONS.index("M+L"), amfm.ESTIMATES.index("angle")]
        spreads.append(angles @ angle_between((np.arange(32) + 0.5) * np.pi / 32, 0))
    assert spreads[0] + 0.05 < spreads[1] < spreads[2] - 0.1


def test_histograms_sum_to_one_and_hardly_see_sensor_noise():
    vessels = np.abs(X) < 10
    clean, noisy = (amfm.histograms(photographed(vessels, noise=n), vessels) for n in (0, 2))
    np.testing.assert_allclose(noisy.sum(axis=2), 1, atol=1e-6)
    fine = amfm.COMBINATIONS.index("H")
    assert np.abs(clean - noisy)[fine].sum(axis=1).max() < 0.1


def test_maps_are_blank_outside_the_field_and_show_no_rim():
    valid = X < 200
    amplitude, *_ = found = amfm.maps(np.uint8(120) * valid, valid, "M+L")
    assert not np.array(found)[:, ~valid].any()
    assert amplitude[MEASURED].max() < 1e-3


def test_an_unknown_combination_is_named():
    with pytest.raises(ValueError, match="'X' is not one of"):
        amfm.maps(wave(X), EVERYWHERE, "X")
