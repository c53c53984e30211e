"""The readers of llama-bench, vLLM, Triton, torch.utils.benchmark and trtexec."""

import json

import pytest

from benchfleet_shared.model.samples import Better
from tests.shared.readers.reading import by_key, metrics, primary, read, refusal


def judged(results):
    return {m.metric: m.value for m in results.measurements if m.primary}


def llama_test(**fields):
    usual = {"build_commit": "abc", "gpu_info": "A", "model_type": "m 1B", "model_n_params": 9}
    settings = {"n_batch": 2048, "n_threads": 8, "flash_attn": False, "new_setting": 0}
    test = {"n_prompt": 512, "n_gen": 0, "test_time": "2026", "avg_ts": 10.0}
    return usual | settings | test | fields


def test_llama_bench_names_a_test_by_its_model_and_the_settings_that_are_not_default():
    tests = [
        llama_test(samples_ts=[9.0, 11.0]),
        llama_test(n_gen=128, n_depth=64, flash_attn=True, new_setting=2),
        llama_test(n_prompt=0, n_gen=32, model_filename="/base/a.gguf"),
    ]
    results = read(tests)
    assert list(primary(results)) == [
        "m 1B/threads=8/pp512",
        "m 1B/threads=8/fa=1/new_setting=2/pp512+tg128 @ d64",
        "m 1B/a/threads=8/tg32",
    ]
    assert (results.measurements[0].samples, results.measurements[0].better) == ((9, 11), "higher")


def test_llama_bench_has_the_same_names_in_csv_and_on_another_commit():
    other = llama_test(build_commit="def", gpu_info="B", test_time="2027", flash_attn=0)
    table = (
        ",".join(other) + "\nloading, please wait\n" + ",".join(f'"{v}"' for v in other.values())
    )
    assert primary(read(table)) == primary(read([llama_test()]))


def test_llama_bench_json_may_have_logs_between_its_items_but_must_end():
    first, second = json.dumps(llama_test()), json.dumps(llama_test(n_prompt=8))
    text = f"[\nloading\n  {first}loading\n,\n  {second}"
    assert len(primary(read(text + "\n]\n"))) == 2
    assert "ran to its end" in refusal(text)


def test_llama_bench_lines_with_one_name_are_a_question():
    assert "repeats" in refusal(f"{json.dumps(llama_test())}\n" * 2)


def test_llama_bench_markdown_reports_a_broken_row_and_an_error():
    results = read("""
        | model | size  | backend | ngl | ot         |   test |         t/s |
        | ----- | ----: | ------- | --: | ---------- | -----: | ----------: |
        warming up
        | m 1B  | 1 GiB | CUDA    |  10 | (a|b)=CPU  | pp 512 | 20.5 ± 0.10 |
        | m 1B  | 1 GiB | CUDA    |  10 | none       | tg 128 | oops        |
        main: error: failed to load model 'b.gguf'
    """)
    assert primary(results) == {"m 1B/ngl=10/ot=(a|b)=CPU/pp512": 20.5}
    assert results.former_names == {"m 1B/pp 512": "m 1B/ngl=10/ot=(a|b)=CPU/pp512"}
    assert "line 5" in results.warnings[0]
    assert "did not run every test" in results.warnings[1]


SERVE = """
    Namespace(model='/work/base/tiny', dataset_name='sharegpt', random_input_len=9, burstiness=1.0)
    Traffic request rate: inf
    ======= Serving Benchmark Result =======
    Successful requests:               18
    Failed requests:                   2
    Maximum request concurrency:       4
    Benchmark duration (s):            9.00
    Request throughput (req/s):        2.00
    Total Token throughput (tok/s):    300.00
    ----------Time to First Token-----------
    Median TTFT (ms):                  250.00
    P99.9 TTFT (ms):                   500.00
    ========================================
"""


def test_vllm_serve_judges_throughputs_and_latencies_and_counts_failed_requests():
    results = read(SERVE)
    assert judged(results) == {
        "request-throughput": 2,
        "total-token-throughput": 300,
        "median-ttft": 0.25,
        "p99.9-ttft": 0.5,
    }
    failed = by_key(results)[
        "serve/tiny/max_concurrency=4/dataset_name=sharegpt", "failed-requests"
    ]
    assert (failed.value, failed.exact, failed.better) == (2, True, "lower")
    assert "2 of the requests" in results.warnings[0]


def test_vllm_serve_that_is_cut_short_is_refused():
    assert "ran to its end" in refusal(SERVE.partition("Median")[0])


def test_a_vllm_run_that_prints_no_results_has_failed():
    results = read(SERVE + "    Traffic request rate: 8.0\n    Traceback\n")
    assert primary(results)["serve/request_rate=8"] is None


def test_vllm_appended_results_are_named_by_their_load():
    run = {"date": "1", "model_id": "o/m", "num_prompts": 5, "request_throughput": 1.0}
    runs = [run | {"request_rate": 2.0, "completed": 4}, run | {"completed": 0}]
    results = read("\n".join(map(json.dumps, runs)))
    assert primary(results) == {
        "serve/o/m/num_prompts=5/request_rate=2": 1,
        "serve/o/m/num_prompts=5": None,
    }
    assert metrics(results)["failed-requests"][0] == 1
    assert "repeats" in refusal("\n".join(map(json.dumps, runs * 2)))


def test_vllm_latency_and_throughput_are_the_same_in_json_and_on_the_console():
    console = "Avg latency: 3.0 seconds\n50% percentile latency: 2.0 seconds\n"
    file = {"avg_latency": 3, "latencies": [1, 2, 6], "percentiles": {"50": 2}}
    assert primary(read(console)) == primary(read(file)) == {"latency": 2}
    console = "Throughput: 2.00 requests/s, 50.00 tokens/s\n"
    file = {"elapsed_time": 1, "total_num_tokens": 50, "requests_per_second": 2}
    assert judged(read(console)) == judged(read(file | {"tokens_per_second": 50}))


def test_triton_judges_every_provider_of_every_plot():
    results = read("""
        norm:
                    N    p  Torch (jit) (Time (ms))  Ours (Time (ms))  Ours-max (Time (ms))
        0  256.000000  0.1                 2.000000               NaN              3.000000
        copy:
           dtype  Ours (GB/s)
        0  fp 16     1.500000
    """)
    assert {key: (m.value, m.primary) for key, m in by_key(results).items()} == {
        ("norm/N=256/p=0.1", "torch-(jit)"): (0.002, True),
        ("norm/N=256/p=0.1", "ours"): (None, True),
        ("norm/N=256/p=0.1", "ours-max"): (0.003, False),
        ("copy/dtype=fp 16", "ours"): (1.5e9, True),
    }


NO_UNIT = """
    mat-mul:
           M      N    cuBLAS  Ours (jit)
    0  256.0  512.0  1.234567    2.345678
"""


def test_triton_without_a_unit_needs_a_direction():
    assert "`better: higher`" in refusal(NO_UNIT)
    results = read(NO_UNIT, better=Better.HIGHER)
    assert results.measurements[0].name == "mat-mul/M=256/N=512"
    assert judged(results) == {"cublas": 1.234567, "ours-(jit)": 2.345678}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NO_UNIT + "    ..   ...    ...       ...         ...\n", "display.max_rows"),
        (NO_UNIT.replace("1.234567", "2.000000").replace("2.345678", "4.000000"), "cannot tell"),
        (NO_UNIT.replace("  2.345678", "2.345678"), "line up"),
    ],
)
def test_triton_refuses_a_frame_that_it_could_misread(text, message):
    assert message in refusal(text, better=Better.HIGHER)


def test_another_programs_frame_is_not_tritons():
    frame = "my_results:\n   name  time_ms\n0  sort     1.25\n1  find     2.50\n"
    assert read(frame).format == "table"


COMPARE = """
    [-------------- dot --------------]
                     |  a b  |     c
    1 threads: ------------------------
      (old)  [8, 8]  |  1.5  |  2 (! 12%)
             x | y   |       |  \x1b[92m3\x1b[0m
      (new)  [8, 8]  |  4.5  |
    4 threads: ------------------------
      (old)  [8, 8]  |  5.5  |

    Times are in milliseconds (ms).
"""


def test_each_cell_of_a_torch_table_is_a_benchmark():
    assert primary(read(COMPARE)) == {
        "dot: [8, 8]/a b/old": 0.0015,
        "dot: [8, 8]/c/old": 0.002,
        "dot: x | y/c/old": 0.003,
        "dot: [8, 8]/a b/new": 0.0045,
        "dot: [8, 8]/a b/old/threads=4": 0.0055,
    }


def test_a_torch_table_needs_its_unit():
    assert "Times are in" in refusal(COMPARE.partition("Times")[0])


def test_a_torch_measurement_is_named_without_its_address_or_setup():
    results = read("""
        <torch.utils.benchmark.utils.common.Measurement object at 0x7f01>
        dot: small
        eager
        setup: x = 1
          Median: 2.00 ms
          IQR:    0.10 ms (1.95 to 2.05)
          9 measurements, 10 runs per measurement, 2 threads
    """)
    assert primary(results) == {"dot: small/eager/threads=2": 0.002}


def trtexec(status, arguments):
    return f"&&&& {status} TensorRT.trtexec [TensorRT v100300] # /bin/trtexec {arguments}\n"


def test_trtexec_is_named_by_its_model_and_the_options_that_matter():
    arguments = "--onnx=/base/m.onnx --shapes=x:8x3 --fp16 --saveEngine=/tmp/1.plan --duration=3"
    summary = (
        "[01/01/2026-10:00:00] [I] Throughput: 1.5e+03 qps\n"
        "[I] Latency: min = 1 ms, max = 9 ms, mean = 3 ms, median = 2 ms, percentile(99%) = 8 ms\n"
    )
    results = read(trtexec("RUNNING", arguments) + summary + trtexec("PASSED", arguments))
    assert judged(results) == {"throughput": 1500, "latency": 0.002}
    assert by_key(results)["m.onnx/fp16/shapes=x:8x3", "p99-latency"].value == 0.008


def test_trtexec_that_failed_or_was_killed_is_a_failure():
    log = trtexec("RUNNING", "--onnx=a") + trtexec("RUNNING", "--onnx=b") + trtexec("FAILED", "")
    assert primary(read(log)) == {"a": None, "b": None}


def test_trtexec_7_has_a_line_for_each_statistic():
    results = read("""
        [I] Host Latency
        [I] median: 4 ms (end to end 5 ms)
        [I] throughput: 0 qps
        [I] GPU Compute
        [I] median: 3 ms
        [I] total compute time: 3 s
    """)
    assert judged(results) == {"latency": 0.004, "gpu-compute-time": 0.003}


def test_trtexec_exported_times_are_samples():
    [found] = read([{"startComputeMs": 0, "computeMs": ms} for ms in (1, 2, 9)]).measurements
    assert (found.value, found.samples) == (0.002, pytest.approx((0.001, 0.002, 0.009)))
