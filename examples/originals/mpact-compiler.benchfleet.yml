version: 1
suites:
  regression:
    triggers:
      push: {branches: [main]}
    # The timed tests call plain PyTorch modules, so they need neither LLVM nor the compiler.
    # The links give the two packages the names that the CMake build gives them.
    submodules: false
    build: |
      mkdir -p packages
      ln -sfn ../python/mpact packages/mpact
      ln -sfn ../benchmark/python packages/mpact_benchmark
    env: {PYTHONPATH: packages}
    # The machine's Python has torch, numpy and pytest-benchmark.
    run: >-
      python3 -m pytest benchmark/python/benchmarks/regression_benchmark.py
      --benchmark-max-time 0.1 --benchmark-json "$BENCH_OUTPUT"
    results: {format: pytest-benchmark}
    measure: {summary: mean, threshold: 5%, budget: 30m}  # data.js holds means.
    gate: {fail-above: 20%}
    publish: {branch: gh-pages, path: dev/bench}
