"""WAV files as recordings."""

from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

from intnn.data.reading import read_table
from intnn.errors import InputError
from tests.data.recordings.reading import labels_of, read


def test_sounds_of_any_depth_come_on_one_scale():
    sound = 256 * np.random.default_rng(0).integers(-128, 128, 500)
    forms = [
        sound.astype(np.int16),
        (sound << 16).astype(np.int32),
        np.float32(sound / 2**15),
        np.uint8(sound // 256 + 128),
    ]
    for number, form in enumerate(forms):
        wavfile.write(f"{'yes' if number % 2 else 'no'}_{number}.wav", 8000, form)
    Path("metadata.csv").write_text("file,speaker\nno_0.wav,a\n")
    recordings = read(".")
    assert (recordings.rate, labels_of(recordings)) == (8000, ["no", "no", "yes", "yes"])
    assert (recordings.samples.reshape(4, -1) == sound).all()


@pytest.mark.parametrize(
    ("rate", "shape", "message"), [(8700, 90, "at 8700 Hz"), (8000, (90, 2), "2 channels"), (8000, 0, "no sound")]
)
def test_sounds_that_differ_are_refused(rate, shape, message):
    wavfile.write("no.wav", 8000, np.ones(90, np.int16))
    wavfile.write("yes.wav", rate, np.ones(shape, np.int16))
    with pytest.raises(InputError, match=message):
        read(".")
    with pytest.raises(InputError, match="--window"):
        read_table("no.wav")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:30], "cut short"),
        (lambda content: content[:4] + bytes(4) + content[8:], "header is unfinished"),
        (lambda content: content + bytes(2**17), "header is unfinished"),
        (lambda content: content[:20] + b"\x07" + content[21:], "MULAW.*save it as uncompressed PCM"),
    ],
)
def test_a_sound_that_cannot_be_read_is_refused_with_the_cause(damage, message):
    wavfile.write("no.wav", 8000, np.ones(90, np.int16))
    Path("yes.wav").write_bytes(damage(Path("no.wav").read_bytes()))
    with pytest.raises(InputError, match=message):
        read(".")
