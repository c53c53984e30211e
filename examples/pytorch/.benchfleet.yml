version: 1
suites:
  attention:
    run: python bench.py > "$BENCH_OUTPUT"
    results: {format: table}
    from-head: [bench.py]
    runs-on: {gpus: 1}
    measure: {mode: auto, budget: 3m}
