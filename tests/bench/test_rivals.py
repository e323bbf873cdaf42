"""`bench --against` as users run it, on real firmware."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from intnn.bench.rival import Rival, told_apart
from intnn.bench.run import BenchOptions, NamedModel, bench_models
from intnn.bench.stream_workload import RecordedData
from intnn.data.dataset import Dataset
from intnn.errors import InputError
from intnn.model.vectors import default_readings
from intnn.signal.examples import made_up_recording
from intnn.train.anomaly.detector import fit_guard
from intnn.train.options import TrainingOptions
from tests.networks import random_model
from tests.streams import front_end_of, model_behind

MODEL = random_model([5, 6, 3], classes=True, seed=3)
ROWS = default_readings(MODEL, 200)[:40]
SIGNATURE = "(const unsigned char *input, int *output)"
FIRST_CLASS = f"void first{SIGNATURE} {{ int unused; output[0] = 1; output[1] = output[2] = 0; }}\n"


@pytest.fixture
def against(cli):
    MODEL.save("m.json")
    pd.DataFrame(ROWS, columns=MODEL.schema.input_names).assign(y=MODEL.predict(ROWS)).to_csv("rows.csv", index=False)

    def run(*rivals, boards=("cortex-m3",), options="--json"):
        words = [*(f"--against={rival}" for rival in rivals), *(f"--board={board}" for board in boards)]
        return cli(f"bench m.json --data rows.csv --no-float-twin {options}", *words)

    return run


def write(**files):
    for name, text in files.items():
        path = Path(".".join(name.rsplit("_", 1)).replace("__", "/"))
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


def share_of_class(index):
    return pytest.approx(np.mean(MODEL.classify(ROWS) == index))


def test_the_models_own_export_costs_what_the_model_does_even_under_the_same_names(against, cli):
    assert cli("export m.json --board cortex-m3 --name model -o out").status == 0
    result = against("out/model.c:model_infer")
    (run,) = result.json["runs"]
    (rival,) = run["rivals"]
    assert (result.status, rival["agreement"], rival["identical"], rival["scores"]["accuracy"]) == (0, 1, 1, 1)
    for figure in "min", "median", "max", "flash", "ram":
        assert rival[figure] == run["integer"][figure]
    assert "would clash" in rival["notes"][0]


def test_a_guards_unknown_is_an_answer_to_agree_with(against, cli):
    usual = Dataset(MODEL.schema, ROWS[ROWS[:, 0] < np.median(ROWS[:, 0])], np.zeros(len(ROWS) // 2, np.int32))
    guarded = replace(MODEL, guard=fit_guard(usual, TrainingOptions())[0])
    known = 1 - guarded.is_unknown(ROWS).mean()
    assert 0.3 < known < 0.9
    cli("export m.json --name plain -o out")
    guarded.save("m.json")
    cli("export m.json --name guarded -o out")
    form = 'function = "{0}_classify_floats"\nsources = "out/{0}.c"\ntakes = "floats"\ngives = "class"'
    write(plain_toml=form.format("plain"), guarded_toml=form.format("guarded"))
    (run,) = against("guarded.toml", "plain.toml", "out/plain.c:plain_infer").json["runs"]
    assert [rival["agreement"] for rival in run["rivals"]] == pytest.approx([1, known, 1])
    assert run["rivals"][0]["scores"] == run["scores"]


def test_a_toml_file_gives_sources_flags_readings_a_class_and_a_set_up(against):
    write(
        lib__a_cpp="""#include "pick.h"
            static volatile int one = 1;
            static struct Step { int by; Step() : by(one) {} ~Step() { one = 0; } } step;
            static int chosen;
            void begin() { chosen = step.by + MORE; }
            namespace app { int pick(const float *readings) { return readings[0] > LIMIT ? chosen : 0; } }""",
        inc__pick_h=f"#define LIMIT {np.median(ROWS[:, 0])}f",
        r_toml="""name = "<b>|old"\nfunction = "app::pick"\nsetup = "begin"\nsources = "lib/*.cpp"\ninclude = ["inc"]
            flags = "-DMORE=1 -Os"\ntakes = "readings"\ngives = "class"\nlabels = ["class 2", "Class 0", "class 1"]""",
    )
    answers = np.where(ROWS[:, 0] > np.median(ROWS[:, 0]), 1, 2)
    result = against("r.toml", boards=["cortex-m3", "host"], options="--json --markdown r.md")
    for run in result.json["runs"]:
        (rival,) = run["rivals"]
        assert rival["agreement"] == rival["scores"]["accuracy"] == np.mean(answers == MODEL.classify(ROWS)) > 0
    assert r"\<b\>\|old" in Path("r.md").read_text()


@pytest.mark.parametrize("board", ["cortex-m3", "host"])
def test_a_function_that_is_declared_otherwise_than_it_would_be_called_is_refused(against, board):
    write(
        f_cpp=f"""typedef float real;
            namespace app {{ int predict(const real *readings) {{ return readings[0] > 0; }} }}
            extern "C" void scores(const float *readings, float *values) {{ *values = *readings; }}
            void wide(const short *input, int *output) {{ *output = *input; }}
            void opaque(const void *input, int *output) {{ output[0] = output[1] = output[2] = 0; }}
            {FIRST_CLASS}"""
    )
    result = against(
        *(f"f.cpp:{name}" for name in ("app::predict", "scores", "wide", "opaque", "first")), boards=[board]
    )
    predict, scores, wide, *sound = (rival["error"] for rival in result.json["runs"][0]["rivals"])
    assert (result.status, sound) == (1, [None, None])
    assert predict.endswith('takes = "readings" and gives = "class"')
    assert scores.endswith('takes = "readings" and gives = "values"')
    assert "called as void wide(const uint8_t *, int32_t *)" in wide


def test_a_class_with_a_virtual_destructor_needs_no_heap(against):
    write(
        v_cpp=f"""struct Op {{ virtual int run() {{ return 1; }} virtual ~Op() {{}} }} op, *volatile chosen = &op;
            void first{SIGNATURE} {{ output[0] = chosen->run(); output[1] = output[2] = 0; }}"""
    )
    assert against("v.cpp:first").json["runs"][0]["rivals"][0]["agreement"] == share_of_class(0)


def test_values_agree_when_they_are_near_the_models(cli):
    random_model([5, 6, 1], seed=3).save("m.json")
    cli("export m.json --name old -o out")
    write(
        v_c="""#include "out/old.c"
            void near(const float *x, float *y) { old_predict_floats(x, y); *y *= 1.00001f; }
            void broken(const float *x, float *y) { *y = __builtin_nanf(""); }""",
        **{
            f"{name}_toml": f'function="{name}"\nsources="v.c"\ntakes="floats"\ngives="values"'
            for name in ("near", "broken")
        },
    )
    result = cli("bench m.json --board cortex-m3 --vectors 9 --json --against near.toml --against broken.toml")
    assert [rival["agreement"] for rival in result.json["runs"][0]["rivals"]] == [1, 0]


def test_with_no_data_a_function_gets_only_readings_in_the_models_range(cli):
    MODEL.save("m.json")
    cli("export m.json --name old -o out")
    write(
        v_c="""#include "out/old.c"
            int trusting(const float *x) { return old_in_range_floats(x) ? old_classify_floats(x) : -1; }""",
        v_toml='function="trusting"\nsources="v.c"\ntakes="readings"\ngives="class"',
    )
    (rival,) = cli("bench m.json --board host --vectors 60 --json --against v.toml").json["runs"][0]["rivals"]
    assert (rival["agreement"], rival["notes"]) == (1, [])


def test_beside_a_front_end_it_gets_the_samples_of_each_scored_window(cli):
    front_end = front_end_of("mean peaks", 2, 16, 5)
    recordings = [made_up_recording(front_end, 5, seed=seed) for seed in range(3)]
    model, places = model_behind(front_end, recordings[0]), np.array([1, 3, 11, 12, 14])
    features = np.concatenate(list(map(front_end.features, recordings)))[places].astype(np.float32)
    targets = np.array([int(recordings[place // 5][place % 5 * 5 + 15, 1]) % 3 for place in places])
    assert len(set(targets)) > 1
    write(
        w_c="int last(const int *samples) { return (samples[31] % 3 + 3) % 3; }",
        w_toml='function = "last"\nsources = "w.c"\ntakes = "integers"\ngives = "class"\nmodel = "stream.json"',
    )
    data = RecordedData(recordings, Dataset(model.schema, features, targets), places)
    models = [NamedModel("m.json", MODEL), NamedModel("some/stream.json", model, data)]
    outcome = bench_models(models, ["cortex-m3"], BenchOptions(rivals=[Rival.load("w.toml")]))
    outcome.raise_if_failed()
    assert [[rival.scores.accuracy for rival in run.rivals] for run in outcome.runs] == [[], [1]]


def test_a_function_with_state_and_no_set_up_sees_each_vector_once_on_every_board(against):
    turns = ", ".join(map(str, MODEL.classify(ROWS)))
    write(
        s_c=f"""void turn{SIGNATURE} {{ static const char turns[99] = {{{turns}}}; static int calls;
        output[0] = output[1] = output[2] = 0; output[turns[calls++]] = 1; }}"""
    )
    runs = against("s.c:turn", boards=["cortex-m3", "stm32f407", "host"]).json["runs"]
    assert [run["rivals"][0]["agreement"] for run in runs] == [1, 1, 1]


def test_what_goes_wrong_is_reported_as_that_functions_and_loses_no_other_result(against):
    write(
        typo_c="void typo(void) { oops }",
        link_c=f"void absent(void); void link{SIGNATURE} {{ absent(); }}",
        clash_c=f"int link_open; void clash{SIGNATURE} {{ link_open++; }}",
        run_c=f"""void fault{SIGNATURE} {{ *(volatile int *)0xA0000000 = 1; }}
            void hang{SIGNATURE} {{ for (;;) __asm__ volatile(""); }}
            void deep{SIGNATURE} {{ volatile int here = 0; deep(input, output); *output = here; }}
            {FIRST_CLASS}""",
    )
    wanted = {
        "typo.c:typo": "oops",
        "link.c:link": "absent",
        "clash.c:clash": "link_open",
        "run.c:model_infer": "define no function model_infer",
        "run.c:fault": "in fault",
        "run.c:hang": "in hang",
        "run.c:deep": "stack overflowed",
    }
    result = against(*wanted, "run.c:first", options="--json --timeout 0.2")
    (run,) = result.json["runs"]
    *failed, sound = run["rivals"]
    assert (result.status, run["mismatches"], sound["error"], sound["agreement"]) == (1, 0, None, share_of_class(0))
    assert sound["ram"] == 0
    for rival, words in zip(failed, wanted.values(), strict=True):
        assert words in rival["error"]
        assert rival["median"] is None
    assert "oops" in failed[0]["error"].splitlines()[0]
    assert "absent" in failed[1]["error"].splitlines()[0]


def test_an_error_that_is_the_same_on_two_boards_is_one_problem(against):
    write(typo_c="void typo(void) { oops }")
    shown = against("typo.c:typo", boards=["cortex-m3", "cortex-m0"], options="--vectors 2").out
    assert shown.startswith("FAILED: 1 problem\ncortex-m3, cortex-m0: rival typo failed")
    assert shown.count("typo failed on") == 1


@pytest.mark.parametrize("board", ["cortex-m3", "host"])
def test_a_constructor_that_faults_is_not_blamed_on_another_function(against, board):
    write(f_c=FIRST_CLASS, bad_cpp=f"struct B {{ B() {{ __builtin_trap(); }} }} b; void bad{SIGNATURE} {{}}")
    sound, bad = against("f.c:first", "bad.cpp:bad", boards=[board]).json["runs"][0]["rivals"]
    assert (sound["error"], sound["agreement"], bad["median"]) == (None, share_of_class(0), None)


@pytest.mark.parametrize("board", ["cortex-m3", "virtual:microbit"])
def test_a_function_that_overwrites_memory_does_not_spoil_the_next(against, board):
    write(
        w_c=f"""int near[1] = {{1}};
            void wild{SIGNATURE} {{ int *volatile at = near; at[1] = output[0] = output[1] = output[2] = 0; }}""",
        v_c=f"int which = 1; void victim{SIGNATURE} {{ output[0] = output[1] = output[2] = 0; output[which] = 1; }}",
    )
    _, victim = against("w.c:wild", "v.c:victim", boards=[board]).json["runs"][0]["rivals"]
    assert victim["agreement"] == share_of_class(1)


@pytest.mark.gcc
def test_code_may_allocate_and_print_and_its_heap_counts_as_its_ram(against, monkeypatch):
    monkeypatch.setenv("INTNN_TOOLCHAIN", "gcc")  # zig has no C library.
    write(
        h_cpp=f"""#include <stdio.h>
            #include <stdlib.h>
            void tidy{SIGNATURE} {{
                int *volatile all = new int[2000]; printf("%d\\n", *input); delete[] all;
                output[0] = 1; output[1] = output[2] = 0; }}
            void leaky{SIGNATURE} {{ output[0] = (int)malloc(100000); }}
            void gives_up{SIGNATURE} {{ abort(); }}"""
    )
    tidy, leaky, gives_up = against("h.cpp:tidy", "h.cpp:leaky", "h.cpp:gives_up").json["runs"][0]["rivals"]
    assert (tidy["agreement"], 8000 < tidy["ram"] < 12000) == (share_of_class(0), True)
    assert "in out_of_heap" in leaky["error"]
    assert "in abort" in gives_up["error"]


def test_on_the_pc_a_file_may_have_its_own_main_and_print(against):
    printing = FIRST_CLASS.replace("int unused;", 'printf("%9000d%c", 1, 0);')
    write(p_c=f"#include <stdio.h>\n{printing} int main(void) {{ return 1; }}")
    assert against("p.c:first", boards=["host"]).json["runs"][0]["rivals"][0]["agreement"] == share_of_class(0)


def test_functions_of_one_name_are_told_apart_by_their_files_and_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(old__net_c="", new__net_c="", other_c="")
    rivals = told_apart([Rival.load(f"{path}:f") for path in ("old/net.c", "new/net.c", "other.c")])
    assert [rival.name for rival in rivals] == ["old/net.c:f", "new/net.c:f", "other.c:f"]


def test_two_templates_of_one_name_are_not_merged(against):
    for index in 0, 1:
        Path(
            f"t{index}.cpp"
        ).write_text(f"""template <int N> __attribute__((noinline)) void set(int *o) {{ o[{index}] = N; }}
            void f{index}{SIGNATURE} {{ output[0] = output[1] = output[2] = 0; set<1>(output); }}""")
    rivals = against("t0.cpp:f0", "t1.cpp:f1").json["runs"][0]["rivals"]
    assert [rival["agreement"] for rival in rivals] == [share_of_class(0), share_of_class(1)]


def test_an_edited_header_is_not_hidden_by_the_cache(against):
    write(e_c=f'#include "deep/e.h"\nvoid e{SIGNATURE} {{ output[0] = output[1] = output[2] = 0; output[WHICH] = 1; }}')
    for index in 0, 1:
        write(deep__e_h=f"#define WHICH {index}")
        assert against("e.c:e").json["runs"][0]["rivals"][0]["agreement"] == share_of_class(index)
    assert share_of_class(0).expected != share_of_class(1)


@pytest.mark.parametrize(
    ("text", "toml", "message"),
    [
        ("f.c", "", "FILE.c:FUNCTION"),
        ("f.c:f();", "", "FILE.c:FUNCTION"),
        ("gone.c:f", "", "no file"),
        ("r.toml", 'function = "f"\nsource = "f.c"', "no key .source.. The keys are"),
        ("r.toml", 'function = "f()"\nsources = "f.c"', "not the name of a function"),
        ("r.toml", 'function = "f"\nsources = "."\ntakes = "Readings"', "is a folder"),
        ("r.toml", 'function = "f"\nsources = "*.cpp"', "no file"),
        ("r.toml", 'function = "f"\nsources = "f.c"\ninclude = "gone"', "no folder"),
        ("r.toml", "function = ", "Invalid value"),
    ],
)
def test_a_rival_that_cannot_be_read_is_refused(tmp_path, monkeypatch, text, toml, message):
    monkeypatch.chdir(tmp_path)
    write(f_c="", r_toml=toml)
    with pytest.raises(InputError, match=message):
        Rival.load(text)
