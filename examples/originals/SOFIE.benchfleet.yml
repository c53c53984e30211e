version: 1
suites:
  inference:
    triggers:
      comment: {command: /runbenchmark, allow: [lead-maintainer, gpu-maintainer]}
    inputs:
      warmup: {default: 5, pattern: '\d+', description: Inferences that are not timed}
      iterations: {default: 100, pattern: '[1-9]\d*', description: Inferences that are timed}
    base: tip
    runs-on: {gpus: {model: L40S}}
    timeout: 120m
    cache: {path: build/_deps, key-files: benchmark/CMakeLists.txt}
    supported-if: grep -q 'option(SOFIE_BENCHMARK ' CMakeLists.txt
    # The machine has CMake, Protobuf, the CUDA toolkit and a compiler for C++20.
    build: |
      cmake -B build -DCMAKE_BUILD_TYPE=Release -DSOFIE_BENCHMARK=ON \
        -DSOFIE_BENCHMARK_CUDA_ARCH=native -DCMAKE_CUDA_ARCHITECTURES=native
      cmake --build build --target sofie_benchmark --parallel "$(nproc)"
    run: build/benchmark/sofie_benchmark -w "$INPUT_WARMUP" -n "$INPUT_ITERATIONS"
    allow-exit: 1  # The program exits with 1 if one model fails. Read the others' results anyway.
    results:
      format: table
      name: Model
      metrics:
        time: infer(ms)
        transfer-in: in_xfer(ms)
        transfer-out: out_xfer(ms)
        pool: {value: Pool(MB), unit: MiB}
        peak-gpu: {value: PeakGPU(MB), unit: MiB}
    measure: {budget: 30m}
