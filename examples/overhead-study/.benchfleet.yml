version: 1
suites:
  overhead:
    triggers: {schedule: "17 10 * * 1"}
    matrix:
      include:
        - {environment: np}
        - {environment: tf}
        - {environment: tf, modifier: no_compile}
        - {environment: jax}
        - {environment: jax, modifier: no_jit}
        - {environment: torch}
    sides:  # Named as `import` names the variants of the old files, so that the trends join.
      base: {name: check_shapes=False, env: {CHECK_SHAPES: false}}
      head: {name: check_shapes=True, env: {CHECK_SHAPES: true}}
    build: bash benchmark/install.sh "$MATRIX_ENVIRONMENT"
    run: .venv/bin/python benchmark/run.py "$MATRIX_ENVIRONMENT" $MATRIX_MODIFIER
    results:
      from: benchmark_results/*.csv
      format: table
      name: name
      metrics: {time: time_s}
    measure:
      warmup: 1  # The first round has cold caches, so it is not counted.
      budget: 15m
    publish: {branch: gh-pages, path: docs/benchmarks}
