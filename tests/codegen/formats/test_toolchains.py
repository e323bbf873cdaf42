"""Each kind of model, exported and then built by the tools that users have, with warnings as errors."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from intnn.codegen.assembly.instruction import instruction_maker
from intnn.signal.examples import made_up_recording
from tests.codegen.formats.test_export import run
from tests.codegen.test_firmware_manners import WARNINGS
from tests.networks import random_model, with_curves, with_target_curves
from tests.streams import front_end_of, model_behind
from tests.tflite_graphs import Graph, random_network

FRONT_END = front_end_of("mean peaks octaves bands4", 2, 32, 16, rate=100.0)
MODELS = {
    "dense": lambda: random_model([7, 9, 3], classes=True),
    "curves": lambda: with_target_curves(with_curves(random_model([6, 5, 3], 20, "sigmoid", 12))),
    "graph": lambda: Graph.model(*random_network(0, (1, 6, 5, 2), 3)),
    "stream": lambda: model_behind(FRONT_END, made_up_recording(FRONT_END, 20)),
}
ARDUINO_FOLDERS = ["-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder"]
STILL_SENSOR = """
static struct {
    int begin() { return 1; }
    int accelerationAvailable() { return 1; }
    int readAcceleration(float &x, float &y, float &z) { x = 0.25; y = -0.5; z = 1; return 1; }
} IMU;
"""


@cache
def model_of(kind):
    return MODELS[kind]()


@pytest.fixture(params=MODELS)
def export(request, cli):
    def write(options):
        model_of(request.param).save("m.json")
        result = cli(f"export m.json --name net {options}")
        assert result.status == 0, result.err

    return write


@pytest.mark.clang
def test_clang_builds_the_portable_c_and_its_self_test_passes(export):
    export("-o net --format cmake")
    run("clang", "-std=c99", "-O2", *WARNINGS, "-Inet/include", *Path("net").rglob("*.c"), "-o", "example")
    assert run("./example").startswith("self-test passed")
    run("clang", "-x", "c++", "-std=c++11", *WARNINGS, "-fsyntax-only", "-Inet/include", "net/example/main.c")


@pytest.mark.clang
@pytest.mark.parametrize(("core", "flags"), [("cortex-m0", "-Os"), ("cortex-m4", "-O2 -munaligned-access")])
def test_clang_builds_the_tuned_code(export, core, flags):
    export(f"-o net --core {core}")
    clang = ["clang", "--target=arm-none-eabi", f"-mcpu={core}", "-ffreestanding", "-std=c99", *flags.split()]
    run(*clang, *WARNINGS, "-c", "net/net.c")
    assert run(*clang, "-E", "net/net.c") != run(*clang, "-E", "-Dnet_PORTABLE", "net/net.c")


@pytest.mark.clang
def test_clang_says_when_it_builds_portable_c_for_want_of_unaligned_loads(cli):
    model_of("dense").save("m.json")
    cli("export m.json --name net -o net --core cortex-m4")

    def notes(*flags):
        clang = ["clang", "--target=arm-none-eabi", "-mcpu=cortex-m4", "-ffreestanding", *WARNINGS, *flags]
        return subprocess.run([*clang, "-c", "net/net.c"], capture_output=True, text=True, check=True).stderr

    assert "Add -munaligned-access" in notes("-mno-unaligned-access")
    assert notes("-munaligned-access") == notes("-mno-unaligned-access", "-Dnet_PORTABLE") == ""


@pytest.mark.clang
def test_clang_assembles_a_carry_with_a_high_register(tmp_path):
    lines = [instruction_maker("thumb2")(mnemonic, "r6", "r8").text(str) for mnemonic in ("adcs", "sbc")]
    (source := tmp_path / "carry.s").write_text("\n".join([".syntax unified", *lines, ""]))
    run("clang", "--target=arm-none-eabi", "-mcpu=cortex-m4", "-c", source, "-o", tmp_path / "carry.o")


@pytest.mark.arduino
@pytest.mark.avr
def test_arduino_builds_the_library_and_its_sketch_passes(export, tmp_path_factory):
    export("-o libraries/net --format arduino --core cortex-m0")
    sketch = Path("libraries/net/examples/net_example/net_example.ino")
    assert "self-test passed" in first_line_from_an_uno(built_for_an_uno(sketch, tmp_path_factory))


@pytest.mark.arduino
@pytest.mark.avr
@pytest.mark.parametrize("step", ["print samples", "answer"])
def test_the_gesture_tutorials_sketches_run(cli, tmp_path_factory, step):
    front_end = front_end_of("mean peaks octaves", 3, 128, 64, rate=119.0)
    (model := model_behind(front_end, made_up_recording(front_end, 20))).save("m.json")
    assert cli("export m.json --board nrf52840 --name gestures --format arduino -o libraries/gestures").status == 0
    Path("libraries/Arduino_LSM9DS1").mkdir()
    Path("libraries/Arduino_LSM9DS1/Arduino_LSM9DS1.h").write_text(STILL_SENSOR)
    printing, answering = manual_blocks("gestures.md", "cpp")
    (label,) = model.predict(front_end.features(np.tile([0.25, -0.5, 1], (128, 1))))
    code, line = (answering, str(label)) if step == "answer" else (printing, "ax:0.250,ay:-0.500,az:1.000")
    Path("sketch").mkdir()
    (sketch := Path("sketch/sketch.ino")).write_text(code)
    # The simulator colours the line, and shows its end as dots.
    assert f"m{line}.." in first_line_from_an_uno(built_for_an_uno(sketch, tmp_path_factory))


def manual_blocks(page, language):
    manual = (Path(__file__).parents[3] / "docs" / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)


def built_for_an_uno(sketch, tmp_path_factory):
    Path("build").mkdir()
    (core_cache := tmp_path_factory.getbasetemp() / "arduino-core").mkdir(exist_ok=True)
    folders = ["-libraries", "libraries", "-build-path", Path("build").resolve(), "-build-cache", core_cache]
    # Debian's core uses DECIMAL_DIG, which its compiler does not define for C++.
    options = ["-fqbn", "arduino:avr:uno", "-warnings", "all", "-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=9"]
    printed = run("arduino-builder", *ARDUINO_FOLDERS, "-tools", "/usr/bin", *folders, *options, sketch)
    # The core has warnings of its own, so -Werror cannot be used.
    assert not re.findall(r"^.*libraries/.*warning:.*|^WARNING.*", printed, re.MULTILINE)
    return f"build/{sketch.name}.elf"


def first_line_from_an_uno(image):
    """A sketch never ends, so the simulator is stopped once it has printed a line."""
    simulator = ["timeout", "60", "simavr", "-m", "atmega328p", "-f", "16000000", image]
    with subprocess.Popen(simulator, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        line = process.stderr.readline()
        process.terminate()
    return line


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
def test_the_manuals_rust_declarations_give_the_models_answer(cli):
    model = random_model([30, 4, 2], classes=True)
    model.save("m.json")
    cli("export m.json --name tumour -o .")
    (declarations,) = manual_blocks("embedding.md", "rust")
    rows = np.random.default_rng(0).uniform(model.scaling.minimums, model.scaling.maximums, (32, 30))
    calls = "".join(f'println!("{{}}", classify(&{row}));' for row in rows.tolist())
    Path("main.rs").write_text(f"{declarations}\nfn main() {{ {calls} }}\n")
    run("cc", "-fPIC", "-c", "tumour.c")
    run("rustc", "--edition=2021", "-Dwarnings", "-Clink-arg=tumour.o", "main.rs")
    answers = [int(answer) for answer in run("./main").split()]
    assert answers == model.outputs(rows).argmax(axis=1).tolist()
    assert set(answers) == {0, 1}
