# For schema.py: what each key of the suite file means, grouped by the model's class.
# `table` names the page and the heading of a table of keys in docs/. `keys` has the rest.

SuiteFile:
  keys:
    version: The version of this file's format
    suites: The suites, by name
    default: The suite that a command runs without --suite

Suite:
  table: [suite-file.md, Keys of a suite]
  keys:
    container: The image in which commands run, or the Dockerfile that builds it
    network: Whether `run` has a network in a sandbox or a container
    secrets: The repository's secrets that commands get as variables

ProfileSection:
  keys:
    command: A command that profiles the benchmark $BENCH_BENCHMARK, and prints folded stacks

Input:
  keys:
    default: The value when none is given
    required: Refuse a run that gives this input no value
    pattern: A regular expression that the whole value must match
    description: What the input is for

Variants:
  keys:
    base: The variant to compare with
    head: The variant that is judged

Variant:
  keys:
    name: What reports call this side
    env: Variables for this side's commands

Reference:
  keys:
    reference: The metric of each benchmark that serves as its base
    name: What reports call the measured side

Measure:
  table: [suite-file.md, measure]
  keys:
    min-rounds: The fewest rounds to run; if set, they run even after the budget is spent
    max-rounds: The most rounds to run

OverrideSection:
  keys:
    benchmark: The benchmarks to which this applies; `*` is any text and `?` any character
    metric: The metrics to which this applies; `*` is any text and `?` any character
    threshold: The smallest change that matters in these rows
    fail-above: A smaller regression in these rows passes the gate
    ignore: "`true` shows these rows without judging them; `false` judges even a secondary metric"
    better: Whether lower or higher values are better
    exact: These rows have no noise, so one round settles them

GateSection:
  table: [suite-file.md, gate]

ResultsSection:
  table: [results.md, Home-made output]
  keys:
    from: "`stdout`, `stderr` or a glob; by default $BENCH_OUTPUT if it was written, else stdout"
    format: The harness's format, or a general reader; detected by default

MetricSection:
  keys:
    value: The column, group or JMESPath expression that holds it; by default the metric's name
    unit: The unit of numbers that come without one
    better: Whether lower or higher values are better
    exact: The metric has no noise, so one round settles it
    primary: Judge this metric too; otherwise only the first is judged

Matrix:
  keys:
    include: Values and settings to add to each cell whose axes match; an entry that matches none is a new cell
    exclude: Combinations to leave out

Inclusion:
  keys:
    runs-on: Replaces the suite's `runs-on` for these cells
    container: Replaces the suite's `container` for these cells
    timeout: Replaces the suite's `timeout` for these cells

RunsOn:
  keys:
    gpus: How many GPUs the job needs, or their count, model and memory
    labels: Labels, all of which the agent must have

Gpus:
  keys:
    count: How many GPUs; 1 by default
    model: Words that the GPU's name must contain, such as H100
    memory: The least memory that each GPU must have, such as 80GB

Container:
  table: [isolation.md, Containers]

Cache:
  keys:
    env: The variable in which commands get the folder's path
    path: The folder's path, for one inside the checkout
    key-files: Files, such as lock files, whose content decides which saved copy is restored

CollectSection:
  keys:
    run: The command, which runs in head's checkout
    artifacts: Globs or folders to keep
    runs-on: What its agent must have
    container: The image in which it runs, or the Dockerfile that builds it

PublishSection:
  table: [publishing.md, To a branch, To the Hugging Face Hub]

FileSection:
  keys:
    from: A glob over the artifacts
    to: The path on the branch; a folder if it ends in a slash, otherwise a file

Triggers:
  keys:
    pull-request: Compare a pull request's head with its base
    comment: Run when a comment on a pull request gives the command; `pull-request` turns this on unless it is `false`
    merge-queue: Compare a merge group with its base
    push: Compare a pushed commit with the branch's last measured one
    workflow: Measure the default branch after a GitHub Actions workflow succeeds
    schedule: Measure the default branch at these times, in cron's five fields and UTC

PullRequestTrigger:
  keys:
    branches: Patterns for the target branch; any by default
    paths: &paths Run only if a changed file matches these patterns; a later pattern that starts with `!` excludes files again
    labels: The pull request must have one of these labels
    drafts: Run for drafts too
    approval: Which pull requests wait for approval; `forks` by default

BranchTrigger:
  keys:
    branches: Patterns for the branch; the default branch by default
    paths: *paths

CommentTrigger:
  keys:
    command: The word that starts a command; /benchmark by default
    allow: The only logins that may give the command; by default, everyone with write access

WorkflowTrigger:
  keys:
    name: The workflow's name
    title: A regular expression that the run's title must match; its named groups become inputs

NotifySection:
  table: [notifications.md, Keys of an entry]
