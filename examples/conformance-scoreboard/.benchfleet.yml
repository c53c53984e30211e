version: 1
suites:
  conformance:
    triggers: {schedule: "0 0 * * *"}
    matrix:
      backend: [float64, float32, float16, bfloat16, fixed-point, elementwise]
      release: [stable, development]
    container:
      dockerfile: 'runtimes/{matrix.backend}/{matrix.release}/Dockerfile'
      env-file: setup/env.list
      user: root  # The original project's images keep their tests and backends in /root.
    env:  # These override the env file, whose folder exists only under `docker run`.
      RESULTS_DIR: &results '/bench/src/results/{matrix.backend}/{matrix.release}'
      CSVDIR: *results
    timeout: 90m
    sides: head  # With no base, the tests are compared by name with the previous night's.
    build: mkdir -p "$RESULTS_DIR"
    run: python3 conformance.py --junitxml="$BENCH_OUTPUT"  # As pytest takes it.
    allow-exit: 1  # Exit code 1 means that some tests failed. Which ones is the result.
    results: {format: junit}
    aliases: {tests: conformance}  # The name under which the counts are kept.
    gate: {fail-removed: true}  # A pass is lost when its test vanishes, too.
    artifacts: 'results/{matrix.backend}/{matrix.release}'
    measure:  # More failures or skips are no loss in themselves, as ONNX keeps adding tests.
      overrides:
        - {metric: failed, ignore: true}
        - {metric: skipped, ignore: true}
        - {metric: added-failing, ignore: true}
    collect: python3 merge_trends.py
    publish:
      - {branch: benchmark-results, site: false, message: Update the results, signoff: true}
      - {branch: gh-pages, path: scoreboard}
