version: 1
suites:
  inference:
    triggers:
      pull-request: {approval: always}
      comment: {command: /runbenchmark, allow: [lead-maintainer, gpu-maintainer]}
    inputs:
      warmup: {default: 5, pattern: '\d+', description: Inferences that are not timed}
      iterations: {default: 100, pattern: '[1-9]\d*', description: Inferences that are timed}
    base: tip
    runs-on: {gpus: {model: L40S}}
    container:
      image: docker.io/nvidia/cuda:12.6.3-devel-ubuntu24.04
      user: root  # So that the build can install packages.
    timeout: 120m
    cache: {path: build/_deps, key-files: cmake/dependencies.cmake}
    supported-if: grep -q 'option(BENCHMARK' CMakeLists.txt
    build: |
      nvidia-smi
      command -v cmake || (apt-get update && apt-get install -y cmake)
      cmake -B build -DCMAKE_BUILD_TYPE=Release -DBENCHMARK=ON
      cmake --build build --parallel "$(nproc)"
    run: build/bin/benchmark -w "$INPUT_WARMUP" -n "$INPUT_ITERATIONS" | tee benchmark.txt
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
    artifacts: benchmark.txt
    measure: {budget: 30m}
