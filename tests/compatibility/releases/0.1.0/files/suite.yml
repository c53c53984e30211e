# Every key of the release, every word that a key can be set to, and the short forms.
version: 1
suites:
  long-forms:
    build: make
    supported-if: test -e bench.c
    run: ./bench
    results:
      from: out/*.csv
      format: table
      better: lower
      name: [kernel, size]
      unit: ms
      decimal: comma
      metrics:
        time: {value: Time, unit: ms, better: lower, primary: true}
        passed: {better: higher, exact: true}
    allow-exit: [1, 2]
    artifacts: [out]
    from-head: [benchmarks/]
    sides: commits
    base: merge-base
    env: {THREADS: 1}
    secrets: [API_KEY]
    inputs:
      kernel: {default: relu, required: true, pattern: '\w+', description: The kernel to measure}
    runs-on: &machine
      labels: [fast]
      gpus: {count: 1, model: L40S, memory: 40GB}
    container: &built
      dockerfile: docker/{matrix.backend}/Dockerfile
      context: docker
      args: {VERSION: 1}
      env-file: docker/env
      user: bench:bench
    matrix:
      backend: [numpy, torch]
      python: [3.11, 3.13]
      exclude: [{backend: numpy, python: 3.11}]
      include:
        - {backend: torch, runs-on: *machine, container: *built, timeout: 2h}
        - {backend: numpy, container: {image: 'python:3.13'}}
    network: true
    cache:
      - {env: CCACHE_DIR}
      - {path: build/_deps, key-files: [CMakeLists.txt]}
    timeout: 1h30m
    concurrency: 'kernel-{inputs.kernel}'
    aliases: {old name: new name}
    measure:
      mode: interleaved
      budget: 10m
      threshold: 3%
      false-alarm-rate: 0.5%
      warmup: 2
      min-rounds: 6
      max-rounds: 100
      pin: false
      gpu-wait: 90s
      summary: best
      overrides:
        - {benchmark: 'Io/*', metric: time, threshold: 10%, fail-above: 30%, better: lower}
        - {metric: passed, exact: true, ignore: false, better: higher}
    gate: {fail-above: 20%, fail-inconclusive: true, notify: [acme/performance]}
    triggers:
      pull-request: {branches: [main], paths: ['src/**'], labels: [perf], drafts: true, approval: forks}
      comment: {command: /bench, allow: [maintainer]}
      merge-queue: {branches: [main], paths: ['src/**']}
      push: {branches: [main, 'release/*'], paths: ['src/**', '!**.md']}
      workflow: {name: Build, title: 'Build (?P<kernel>\w+)'}
      schedule: ['17 10 * * 1']
    collect:
      run: python merge.py
      artifacts: [plot.png]
      runs-on: *machine
      container: {<<: *built, dockerfile: docker/Dockerfile}
    publish:
      - branch: gh-pages
        path: bench
        site: true
        files: [{from: 'out/*.json', to: 'raw/{matrix.backend}/'}]
        message: Publish results
        author: Bench <bench@example.invalid>
        signoff: true
      - {hub: 'acme/{inputs.kernel}', type: kernel, secret: HUB_TOKEN}
      - {hub: acme/model, type: model}
      - {hub: acme/dataset, type: dataset}

  short-forms:
    run: ./bench
    results: {from: stdout, format: table, name: kernel, metrics: [time, memory], decimal: point}
    allow-exit: 1
    artifacts: out
    from-head: benchmarks
    secrets: API_KEY
    inputs: {warmup: 5}
    runs-on: {labels: fast, gpus: 1}
    container: python:3.13
    cache: {env: CCACHE_DIR}
    gate: false
    triggers: [pull-request, comment, merge-queue, push]
    collect: python merge.py
    publish: {branch: results}

  variants:
    run: ./bench
    sides: {base: {name: plain, env: {CHECKS: 0}}, head: {name: checked, env: {CHECKS: 1}}}
    measure: {mode: duet, summary: median}
    container: {image: 'python:3.13'}
    collect: {run: python merge.py, container: {image: 'python:3.13'}}
    triggers: {pull-request: {approval: always}}

  reference:
    run: ./bench
    results: {format: json, rows: results, name: id, metrics: {time: ms, reference-time: ref}}
    sides: {reference: reference-time, name: kernel}
    measure: {summary: mean}
    triggers: {pull-request: {approval: never}, comment: false}

  head-alone:
    run: ./bench
    results: {format: regex, pattern: '(?P<name>\w+): (?P<value>\d+)', better: higher}
    sides: head
    base: tip
    triggers: push

  asv: {run: ./bench, results: {format: asv}}
  benchmarkdotnet: {run: ./bench, results: {format: benchmarkdotnet}}
  benchmarkjs: {run: ./bench, results: {format: benchmarkjs}}
  bmf: {run: ./bench, results: {format: bmf}}
  cargo: {run: ./bench, results: {format: cargo}}
  catch2: {run: ./bench, results: {format: catch2}}
  criterion: {run: ./bench, results: {format: criterion}}
  custom-json: {run: ./bench, results: {format: custom-json}}
  go: {run: ./bench, results: {format: go}}
  google-benchmark: {run: ./bench, results: {format: google-benchmark}}
  hyperfine: {run: ./bench, results: {format: hyperfine}}
  jmh: {run: ./bench, results: {format: jmh}}
  junit: {run: ./bench, results: {format: junit}}
  kernels: {run: ./bench, results: {format: kernels}}
  nvbench: {run: ./bench, results: {format: nvbench}}
  pyperf: {run: ./bench, results: {format: pyperf}}
  pytest-benchmark: {run: ./bench, results: {format: pytest-benchmark}}
  vitest: {run: ./bench, results: {format: vitest}}
