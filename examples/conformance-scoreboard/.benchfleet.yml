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
    sides: head  # With no base, the counts are compared with the previous night's.
    build: mkdir -p "$RESULTS_DIR"
    run: python3 conformance.py
    allow-exit: 1  # Exit code 1 means that some tests failed. Their counts are the result.
    results:
      from: 'results/{matrix.backend}/{matrix.release}/report.json'
      format: json
      name: "'conformance'"
      metrics:
        passed: {value: length(passed), better: higher, exact: true}
        pass-rate:
          value: percent(length(passed), sum([length(passed), length(failed), length(skipped)]))
          unit: "%"
          better: higher
          exact: true
        failed: {value: length(failed), exact: true}
        skipped: {value: length(skipped), exact: true}
    artifacts: 'results/{matrix.backend}/{matrix.release}'
    measure: {overrides: [{metric: failed, ignore: true}, {metric: skipped, ignore: true}]}
    collect: python3 merge_trends.py
    publish:
      - {branch: benchmark-results, site: false, message: Update the results, signoff: true}
      - {branch: gh-pages, path: scoreboard}
