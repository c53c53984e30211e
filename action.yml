name: benchfleet
description: Tells you whether a pull request made your code slower, with no server.
branding: {icon: activity, color: blue}

inputs:
  suite:
    description: The suite of .benchfleet.yml to run. Needed if there are several and none is the default.
  inputs:
    description: The suite's inputs, as one KEY=VALUE on each line.
  bench:
    description: Patterns for the benchmarks to measure, one on each line. By default, all.
  command:
    description: A command to time, in place of a suite.
  build:
    description: A command that builds each side before `command` is measured.
  format:
    description: Read the results that `command` prints in this format, instead of timing it.
  base:
    description: The branch, tag or full SHA to compare with. By default, the event decides.
  budget:
    description: The most time to spend measuring, such as 90s.
  threshold:
    description: The smallest change that matters, such as 2%.
  mode:
    description: How to run the two sides. One of auto, lockstep, interleaved and duet.
  explain:
    description: Whether to profile what changed, even if the suite does not ask for it.
    default: "false"
  working-directory:
    description: A folder of the checkout. `command` and `build` run in it.
    default: .
  fail:
    description: Whether a failed gate fails the job. A failure to measure always does.
    default: "true"
  comment:
    description: Whether to keep a comment on the pull request.
    default: "true"
  cache:
    description: Whether to keep builds from one job to the next.
    default: "true"
  name:
    description: The name of the report's artifact. Each name has a comment of its own.
    default: benchfleet
  github-token:
    description: The token with which to fetch commits and to comment.
    default: ${{ github.token }}
  coordinator:
    description: A coordinator's gRPC address, as HOST:PORT. With it, the fleet measures.
  coordinator-token:
    description: A token with the role submit, for `coordinator`.
  repository:
    description: The repository's name on the coordinator. By default, its name on GitHub.
  tls-ca:
    description: The file with the certificate of the private authority that signed the coordinator's.

outputs:
  gate:
    description: passed or failed. Empty if the change could not be judged, or the suite has no gate.
    value: ${{ steps.measure.outputs.gate }}
  exit-code:
    description: The exit code that `benchctl compare` would have.
    value: ${{ steps.measure.outputs.exit-code }}
  headline:
    description: The result in one line.
    value: ${{ steps.measure.outputs.headline }}
  regressed:
    description: The number of rows that regressed.
    value: ${{ steps.measure.outputs.regressed }}
  improved:
    description: The number of rows that improved.
    value: ${{ steps.measure.outputs.improved }}
  inconclusive:
    description: The number of rows that are inconclusive.
    value: ${{ steps.measure.outputs.inconclusive }}
  base:
    description: The SHA of base.
    value: ${{ steps.measure.outputs.base }}
  head:
    description: The SHA of head.
    value: ${{ steps.measure.outputs.head }}
  run:
    description: The run's id on the coordinator. Empty without one.
    value: ${{ steps.measure.outputs.run }}
  json:
    description: The path of the run as JSON. Empty if nothing was run.
    value: ${{ steps.measure.outputs.json }}
  report:
    description: The path of the folder that holds the HTML report, the log and the samples.
    value: ${{ steps.measure.outputs.report }}
  report-url:
    description: The URL of that folder as an artifact.
    value: ${{ steps.upload.outputs.artifact-url }}

# No script holds an expression, since a shell would run the expression's value as code.
# Python gets -I, so that neither the checkout nor PYTHONPATH can replace one of its modules.
runs:
  using: composite
  steps:
    - name: Look for a Python that the locked packages support
      id: prepare
      shell: bash
      run: |
        if [[ $RUNNER_OS != Linux ]]; then
          echo "::error title=benchfleet::benchfleet needs Linux; use a runner such as ubuntu-latest"
          exit 2
        fi
        probe='import sys, ensurepip; assert sys.implementation.name == "cpython" and 11 <= sys.version_info[1] <= 13; print(sys.executable)'
        {
          echo "python=$(python3 -I -c "$probe" 2>/dev/null)"
          echo "folder=$(mktemp -d "$RUNNER_TEMP/benchfleet-report.XXXXXX")"
          echo "cache=${XDG_CACHE_HOME:-$HOME/.cache}/benchfleet"
        } >> "$GITHUB_OUTPUT"

    - name: Install Python
      id: python
      if: steps.prepare.outputs.python == ''
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false # The benchmarks keep the Python that the workflow chose.

    - name: Install benchfleet
      shell: bash
      env:
        PYTHON: ${{ steps.prepare.outputs.python || steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/benchfleet"
        "$RUNNER_TEMP/benchfleet/bin/python" -I -m pip install --quiet --disable-pip-version-check --no-compile \
          --constraint "$GITHUB_ACTION_PATH/requirements/run.lock" "$GITHUB_ACTION_PATH"

    - name: Restore the kept builds
      id: restore
      if: inputs.cache != 'false' && inputs.coordinator == '' && github.event_name != 'workflow_run'
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.prepare.outputs.cache }}
        key: benchfleet/${{ runner.arch }}/${{ github.job }}/${{ inputs.name }}/${{ github.sha }}
        restore-keys: benchfleet/${{ runner.arch }}/${{ github.job }}/${{ inputs.name }}/

    - name: Measure
      id: measure
      if: github.event_name != 'workflow_run'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BENCHFLEET_REPORT: ${{ steps.prepare.outputs.folder }}
        BENCHFLEET_INPUT_SUITE: ${{ inputs.suite }}
        BENCHFLEET_INPUT_INPUTS: ${{ inputs.inputs }}
        BENCHFLEET_INPUT_BENCH: ${{ inputs.bench }}
        BENCHFLEET_INPUT_COMMAND: ${{ inputs.command }}
        BENCHFLEET_INPUT_BUILD: ${{ inputs.build }}
        BENCHFLEET_INPUT_FORMAT: ${{ inputs.format }}
        BENCHFLEET_INPUT_BASE: ${{ inputs.base }}
        BENCHFLEET_INPUT_BUDGET: ${{ inputs.budget }}
        BENCHFLEET_INPUT_THRESHOLD: ${{ inputs.threshold }}
        BENCHFLEET_INPUT_MODE: ${{ inputs.mode }}
        BENCHFLEET_INPUT_EXPLAIN: ${{ inputs.explain }}
        BENCHFLEET_INPUT_FAIL: ${{ inputs.fail }}
        BENCHFLEET_INPUT_COMMENT: ${{ inputs.comment }}
        BENCHFLEET_INPUT_CACHE: ${{ inputs.cache }}
        BENCHFLEET_INPUT_NAME: ${{ inputs.name }}
        BENCHFLEET_INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        BENCHFLEET_INPUT_COORDINATOR: ${{ inputs.coordinator }}
        BENCHFLEET_INPUT_COORDINATOR_TOKEN: ${{ inputs.coordinator-token }}
        BENCHFLEET_INPUT_REPOSITORY: ${{ inputs.repository }}
        BENCHFLEET_INPUT_TLS_CA: ${{ inputs.tls-ca }}
      # With exec, the signal of a cancelled job reaches benchctl.
      run: exec "$RUNNER_TEMP/benchfleet/bin/python" -I -m benchctl.main action measure "$BENCHFLEET_REPORT"

    - name: Save the kept builds
      if: steps.measure.outputs.has-builds == 'true' && steps.restore.outputs.cache-primary-key != '' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.prepare.outputs.cache }}
        key: ${{ steps.restore.outputs.cache-primary-key }}

    - name: Upload the report
      id: upload
      if: github.event_name != 'workflow_run'
      continue-on-error: true # A full quota must not hide the result.
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.prepare.outputs.folder }}
        overwrite: true
        include-hidden-files: true

    - name: Download the other workflow's report
      if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'cancelled' && github.event.workflow_run.conclusion != 'skipped'
      continue-on-error: true # That workflow may have failed before it measured.
      uses: actions/download-artifact@v7
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.prepare.outputs.folder }}
        run-id: ${{ github.event.workflow_run.id }}
        github-token: ${{ inputs.github-token }}

    - name: Report
      shell: bash
      env:
        BENCHFLEET_REPORT: ${{ steps.prepare.outputs.folder }}
        BENCHFLEET_INPUT_REPORT_URL: ${{ steps.upload.outputs.artifact-url }}
        BENCHFLEET_INPUT_FAIL: ${{ inputs.fail }}
        BENCHFLEET_INPUT_COMMENT: ${{ inputs.comment }}
        BENCHFLEET_INPUT_NAME: ${{ inputs.name }}
        BENCHFLEET_INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
      run: exec "$RUNNER_TEMP/benchfleet/bin/python" -I -m benchctl.main action report "$BENCHFLEET_REPORT"
