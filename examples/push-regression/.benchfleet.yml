version: 1
suites:
  regression:
    triggers:
      push: {branches: [main]}
    cache: {env: CCACHE_DIR}
    env: {PYTHONPATH: build/python_packages}
    timeout: 6h
    # benchfleet has already checked out the submodules, recursively.
    build: |
      cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
      cmake --build build --parallel "$(nproc)"
      ccache --show-stats
    run: pytest benchmark/regression_benchmark.py --benchmark-json "$BENCH_OUTPUT"
    results: {format: pytest-benchmark}
    from-head: benchmark/
    measure: {summary: mean, threshold: 5%, budget: 30m}  # The old data.js holds means.
    gate: {fail-above: 20%, notify: [lead-maintainer]}
    publish: {branch: gh-pages, path: dev/bench}
