import pkgutil
import re
import time
from importlib import import_module
from pathlib import Path

import pytest

import intnn
from intnn.cli import commands


@pytest.fixture
def benchmark(monkeypatch, tmp_path):
    pytest.importorskip("tflite_micro")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    monkeypatch.chdir(tmp_path)
    return import_module("benchmark_commands")


def test_every_command_and_public_name_has_a_row(benchmark):
    words = {word for case in benchmark.all_cases() for word in re.findall(r"\w+", case.name)}
    command_names = {module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__)}
    assert command_names | set(intnn.__all__) <= words


def test_one_row_makes_only_its_own_inputs(benchmark, monkeypatch):
    monkeypatch.setattr(benchmark, "_MOST_REPEATS", 1)
    (case,) = (case for case in benchmark.all_cases() if case.holds("Model.load 30-10-2"))
    assert benchmark.row_of(case, time.perf_counter)[3] == "joblib"
    assert sorted(path.name for path in Path().iterdir()) == ["30-10-2-0.json", "out.joblib"]
