import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import psutil
import pytest

from intnn.cores.timing import Timing
from intnn.errors import DeviceError, InputError, ToolError
from intnn.image.program import Job, Program
from intnn.targets import process
from intnn.targets.options import Options
from intnn.targets.start import start
from tests import programs
from tests.programs import check_running_sum, check_weigh, check_widen, image_for, words


def qemu(*values):
    return pytest.param(*values, marks=pytest.mark.qemu)


KINDS = ["cortex-m0", "host", qemu("qemu:mps2-an386")]
FAULTING = ["cortex-m0", "arm926", qemu("qemu:microbit"), qemu("qemu:mps2-an386"), qemu("qemu:versatilepb")]


@pytest.fixture
def children(monkeypatch):
    started, popen = [], subprocess.Popen

    def record(*arguments, **options):
        started.append(popen(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(process.subprocess, "Popen", record)
    return started


@pytest.mark.parametrize(
    ("board", "counter"),
    [
        *((core, "modelled cycles") for core in ("cortex-m0", "cortex-m0plus", "cortex-m3", "cortex-m4", "arm926")),
        ("cortex-m7", "instructions"),
        ("cortex-m33", "instructions"),
        ("host", "nanoseconds"),
        qemu("cortex-m55", "instructions"),
        *(qemu(f"qemu:{name}", "instructions") for name in ("versatilepb", "microbit", "mps2-an385", "mps2-an386")),
    ],
)
def test_every_target_runs_integer_and_float_jobs(board, counter):
    readings = np.float32([[-2], [0], [0.5]])
    with start(image_for(board)) as device:
        assert device.counter == counter
        assert (check_weigh(device).counts > 0).all()
        outputs = device.run(programs.SIGMOID, readings.view(np.uint8)).outputs
    np.testing.assert_allclose(outputs.view("<f4"), 1 / (1 + np.exp(-readings)), rtol=1e-6)


@pytest.mark.parametrize("board", KINDS)
def test_vectors_may_be_larger_than_a_frame(board):
    with start(image_for(board)) as device:
        check_widen(device)


@pytest.mark.parametrize("board", [*KINDS, "virtual:microbit"])
def test_a_job_with_state_sees_each_vector_once_and_starts_afresh_in_each_run(board):
    with start(image_for(board)) as device:
        counts = check_running_sum(device).counts
        check_running_sum(device, 5)
    assert board == "host" or len(set(counts)) == 1  # The reset is in no count.


@pytest.mark.parametrize("board", KINDS)
def test_a_job_may_return_its_output(board):
    with start(image_for(board)) as device:
        assert device.run(programs.NEGATE, words(3, 0, 8)).outputs.view("<i4").tolist() == [[-3], [0], [-8]]


@pytest.mark.parametrize(
    ("board", "count"),
    [
        ("cortex-m0", 3 + 2 + 1 + 2 + 6),
        ("cortex-m0plus", 3 + 2 + 1 + 2 + 5),
        ("cortex-m4", 3 + 2 + 1 + 1 + 5),
        ("cortex-m7", 5),
        *(qemu(f"qemu:{name}", 5) for name in ("microbit", "mps2-an385", "mps2-an500", "mps2-an505", "mps3-an547")),
        qemu("qemu:versatilepb", 5),
    ],
)
def test_a_count_is_exactly_the_function_and_its_return(board, count):
    source = """__asm__(".syntax unified; .text; .balign 16; .global tiny; .type tiny, %function; tiny:"
        "push {r4, lr}; ldr r4, [r0]; adds r4, #1; str r4, [r1]; pop {r4, pc}");"""
    with start(image_for(board, Program({"tiny.c": source}, (Job("tiny", 4, 4),)))) as device:
        results = device.run(0, words(*range(100)))
    assert set(results.counts) == {count}
    assert results.stack_bytes == 8


@pytest.mark.qemu
@pytest.mark.parametrize(
    ("emulated", "machine"), [("cortex-m0", "microbit"), ("cortex-m4", "mps2-an386"), ("arm926", "versatilepb")]
)
def test_the_emulator_counts_the_instructions_that_qemu_does(emulated, machine, monkeypatch):
    monkeypatch.setattr(Timing, "modelled", False)

    def counts(board):
        with start(image_for(board)) as device:
            recursion = device.run(programs.RECURSE, words(0, 7, 100)).counts
            return [*check_weigh(device).counts, *recursion]

    assert counts(emulated) == counts(f"qemu:{machine}")


def test_a_count_is_exact_across_the_emulators_pauses():
    with start(image_for("cortex-m0")) as device:
        short, long = device.run(programs.SPIN, words(1, 1_000_001)).counts
    assert long - short == 4_000_000


def test_a_board_file_can_add_wait_states_and_the_small_multiplier(tmp_path):
    def cycles(line):
        path = tmp_path / "mine.toml"
        path.write_text(f'based_on = "cortex-m0"\n{line}')
        with start(image_for(str(path))) as device:
            return check_weigh(device, 1).counts[0]

    plain = cycles("")
    assert cycles("multiplier_cycles = 32") == plain + 30 * 31
    assert cycles("wait_states = 2") - plain == 2 * (cycles("wait_states = 1") - plain) > 0


def test_stack_is_measured_for_each_run():
    with start(image_for("cortex-m3")) as device:
        deep, shallow, flat = (device.run(programs.RECURSE, words(0, depth)).stack_bytes for depth in (200, 100, 0))
    assert deep - shallow == shallow - flat >= 100 * 32


@pytest.mark.parametrize("board", FAULTING)
def test_a_stack_overflow_is_an_error(board):
    with start(image_for(board)) as device, pytest.raises(DeviceError, match="stack overflowed"):
        device.run(programs.RECURSE, words(5000))


@pytest.mark.parametrize("board", FAULTING)
def test_a_fault_is_reported_with_its_address(board):
    with start(image_for(board)) as device, pytest.raises(DeviceError, match=r"faulted at 0x\w{8} in misbehave"):
        device.run(programs.MISBEHAVE, words(0, programs.TRAP))


def test_a_crash_on_the_pc_names_its_signal():
    with start(image_for("host")) as device, pytest.raises(DeviceError, match=r"host: the program stopped: .+"):
        device.run(programs.MISBEHAVE, words(programs.TRAP))


@pytest.mark.parametrize("board", KINDS)
def test_a_hang_is_reported_and_leaves_no_process(board, children):
    where = "" if board == "host" else r"; the core is at 0x\w{8} in misbehave"
    image = image_for(board)
    with (
        pytest.raises(DeviceError, match=f"did not answer for 0.6 s{where}"),
        start(image, Options(timeout=0.6)) as device,
    ):
        device.run(programs.MISBEHAVE, words(programs.HANG))
    assert all(child.poll() is not None for child in children)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a waiting process from a sleeping one")
@pytest.mark.parametrize("board", ["host", qemu("qemu:mps2-an386")])
def test_a_process_that_gets_no_processor_for_longer_than_the_timeout_has_not_hung(board, children):
    with start(image_for(board, programs.SMALL_PROGRAM), Options(timeout=0.5)) as device:
        children[-1].send_signal(signal.SIGSTOP)
        resume = threading.Timer(1.2, children[-1].send_signal, [signal.SIGCONT])
        resume.start()
        check_weigh(device)
        resume.join()


@pytest.mark.parametrize(
    ("board", "sleep"), [("host", "int pause(void); pause();"), qemu("qemu:mps2-an386", '__asm__ volatile("wfi");')]
)
def test_firmware_that_sleeps_for_ever_has_hung(board, sleep):
    source = f"void doze(const int *in, int *out) {{ *out = *in; for (;;) {{ {sleep} }} }}"
    image = image_for(board, Program({"doze.c": source}, (Job("doze", 4, 4),)))
    with start(image, Options(timeout=0.5)) as device, pytest.raises(DeviceError, match="did not answer"):
        device.run(0, words(0))


@pytest.mark.qemu
@pytest.mark.parametrize("machine", ["versatilepb", "microbit", "netduinoplus2", "stm32vldiscovery", "mps2-an385"])
def test_each_uart_takes_every_byte_from_qemus_buffer(machine):
    every_byte = np.arange(256, dtype=np.uint8).reshape(-1, 4)
    with start(
        image_for(f"qemu:{machine}", Program(programs.PROGRAM.sources, (programs.JOBS[programs.NEGATE],)))
    ) as device:
        assert (device.run(0, every_byte).outputs.view("<i4") == -every_byte.view("<i4")).all()


@pytest.mark.qemu
def test_a_machine_with_a_sound_chip_needs_no_sound_driver(monkeypatch):
    monkeypatch.setenv("QEMU_AUDIO_DRV", "absent")  # This leaves QEMU 7 with no default driver, as QEMU 10 has none.
    with start(image_for("qemu:versatilepb")) as device:
        check_weigh(device, 1)


@pytest.mark.parametrize("board", KINDS)
def test_an_interrupt_stops_a_hung_run(board, children):
    polls = iter(range(10))

    def interrupt(task, done, total):
        if next(polls, None) is None:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), start(image_for(board)) as device:
        device.run(programs.MISBEHAVE, words(programs.HANG), interrupt)
    assert all(child.poll() is not None for child in children)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a child with its parent")
def test_a_child_ends_when_its_parent_is_killed():
    script = """
import sys
from intnn.targets.process import child_process
with child_process([sys.executable, "-c", "import time; time.sleep(60)"]) as child:
    print(child.pid, flush=True)
    sys.stdin.read()
"""

    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    # In a container, there may be nothing that clears away an orphan once it has ended.
    deadline = time.monotonic() + 10
    with suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.01)


def test_devices_run_side_by_side_in_threads():
    def run(board):
        with start(image_for(board)) as device:
            return check_weigh(device, 2000).counts.tolist()

    with ThreadPoolExecutor(4) as pool:
        first, second, *_ = pool.map(run, ["cortex-m0", "cortex-m0", "cortex-m4", "host"])
    assert first == second


def test_no_vectors_and_wrong_widths():
    with start(image_for("cortex-m4")) as device:
        assert device.run(programs.WEIGH, np.zeros((0, 30), np.uint8)).outputs.shape == (0, 8)
        with pytest.raises(InputError, match="rows of 30 bytes"):
            device.run(programs.WEIGH, np.zeros((2, 31), np.uint8))


def test_a_port_is_refused_where_it_would_be_ignored():
    with pytest.raises(InputError, match="takes no --port"), start(image_for("cortex-m4"), Options(port="loop://")):
        pass


def test_missing_qemu_is_named(monkeypatch):
    image = image_for("qemu:mps2-an386")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ToolError, match="needs qemu-system-arm"), start(image):
        pass
