version: 1
suites:
  overhead:
    triggers: {schedule: "17 10 * * 1"}
    matrix:
      environment: [np]
    sides:  # Named as `import` names the variants of the old files, so that the trends join.
      base: {name: check_shapes=False, env: {CHECK_SHAPES: false}}
      head: {name: check_shapes=True, env: {CHECK_SHAPES: true}}
    build: |
      python3 -m venv .venv
      .venv/bin/pip install --quiet numpy==1.25.2 'pandas<2.2' pytest lark==1.1.7 dropstackframe==0.1.0
    # The harness always measures both variants, so the other one's row is deleted.
    run: |
      . .venv/bin/activate
      rm -rf benchmark_results
      PYTHONPATH=. python -m benchmark.run_benchmark --reps 1 \
        "benchmark/examples/${MATRIX_ENVIRONMENT}_example.py" benchmark_results
      mkdir -p raw && cp benchmark_results/*.csv raw
      sed -i "1b; /,$CHECK_SHAPES,/I!d" benchmark_results/*.csv
    results:
      from: benchmark_results/*.csv
      format: table
      name: name
      metrics: {time: time_s}
    measure: {warmup: 1, budget: 15m}
    artifacts: raw
    # Head's warm rounds become one more of the project's files, and its own script plots them all.
    collect: |
      python3 -m venv .plot
      .plot/bin/pip install --quiet --no-compile numpy==1.25.2 'pandas<2.2' matplotlib
      results=$BENCH_PUBLISHED/benchmark_results plots=$BENCH_PUBLISHED/docs/benchmark_plots
      mkdir -p "$results" "$plots"
      for cell in "$BENCH_ARTIFACTS"/*/head/raw; do
        set -- "$cell"/*.csv && shift
        awk -F, -v OFS=, 'FNR == 1 {if (NR == 1) print; next} NR == 2 {time = $1} {$1 = time; print}' \
          "$@" > "$results/${1##*/}"
      done
      .plot/bin/python -m benchmark.plot_benchmarks "$results"
      mv "$results/overhead.png" "$plots"
    publish: {branch: gh-pages, path: docs/benchmarks}
