import numpy as np
import pytest

from engagekit.core.errors import InputError
from engagekit.sync.windows.mne_raw import to_mne
from tests.support.handmade import START_S, eeg, recording, stream, wave

pytest.importorskip("mne")


def test_eeg_arrives_in_volts_with_its_probes_and_gaps():
    raw = to_mne(recording([eeg(gaps=[(40, 45)]), stream("belt", 1, 10)], mains_hz=60))
    assert (raw.ch_names, raw.info["sfreq"], raw.info["line_freq"]) == (
        ["TP9", "AF7", "AF8", "TP10"],
        256,
        60,
    )
    np.testing.assert_allclose(
        raw.get_data(units="uV")[1, :9000], wave(START_S + raw.times[:9000]), atol=0.05
    )
    assert list(raw.annotations.description) == ["probe/2", "BAD_gap", "probe/4"]
    np.testing.assert_allclose(raw.annotations.onset, [30, 40, 60], atol=0.005)
    assert raw.annotations.duration[1] == pytest.approx(5, abs=0.01)
    assert np.isfinite(raw.get_data()).all()


def test_without_eeg_a_stream_must_be_named():
    made = recording([stream("belt", 1, 10)])
    with pytest.raises(InputError, match="'belt'"):
        to_mne(made)
    assert to_mne(made, "belt").get_channel_types() == ["misc"]
