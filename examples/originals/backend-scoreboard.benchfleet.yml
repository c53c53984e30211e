version: 1
suites:
  conformance:
    triggers: {schedule: "0 0 * * *"}
    matrix:
      backend: [ort]
      release: [stable]
    env:
      RESULTS_DIR: &results 'out/{matrix.backend}/{matrix.release}'
      CSVDIR: *results
    sides: head
    build: |
      python3 -m venv .venv
      .venv/bin/pip install --quiet --no-compile -r setup/requirements_report.txt onnx==1.22.0 onnxruntime==1.27.0
    # OnnxBackendRealModelTest is left out because it downloads its models.
    run: |
      mkdir -p "$RESULTS_DIR"
      cp "results/$MATRIX_BACKEND/$MATRIX_RELEASE"/*.csv "$RESULTS_DIR"  # ONNX adds a column to each.
      .venv/bin/pip list --format=json > "$RESULTS_DIR/pip-list.json"
      .venv/bin/pytest test/test_backend.py --onnx_backend=onnxruntime.backend.backend \
        -k 'not _cuda and not RealModel' -q --tb=no --junitxml="$BENCH_OUTPUT"
    allow-exit: 1
    results: {format: junit}
    aliases: {tests: conformance}
    gate: {fail-removed: true}
    artifacts: 'out/{matrix.backend}/{matrix.release}'
    measure:
      overrides:
        - {metric: failed, ignore: true}
        - {metric: skipped, ignore: true}
        - {metric: added-failing, ignore: true}
    collect: |
      source=$PWD
      python3 -m venv .web
      .web/bin/pip install --quiet -r requirements_web.txt
      find "$BENCH_ARTIFACTS" -type d -name out -exec cp -r --no-preserve=mode {}/. "$BENCH_PUBLISHED/results" ';'
      (cd "$BENCH_PUBLISHED" && python3 "$source/scripts/merge_trends.py" --config "$source/setup/config.json")
      cp -r "$BENCH_PUBLISHED/results" .
      .web/bin/python website-generator/generator.py --config setup/config.json
      cp -r docs "$BENCH_PUBLISHED"
    publish:
      branch: benchmark-results
      site: false
      message: Update the results
      signoff: true
