# For schema.py: what each key of the suite file means, by the model's class.
# `table` names the page and the heading of a table of keys in docs/. `keys` has the rest.

SuiteFile:
  keys:
    version: The version of this file's format
    suites: The suites, by name
    default: The suite that a command runs without --suite

Suite:
  table: [suite-file.md, Keys of a suite]
  keys:
    matrix: Axes with their values; each combination is a job
    collect: A command that runs after all cells, with their results and artifacts
    cache: Folders that are kept between jobs
    container: The image in which commands run, or the Dockerfile that builds it
    network: Whether `run` has a network in a sandbox or a container
    secrets: The repository's secrets that commands get as variables
    measure: How long to measure, and how small a change matters
    gate: What fails the run; `false` turns the gate off

Input:
  keys:
    default: The value when none is given
    required: Refuse a run in which it is empty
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
    min-rounds: The fewest rounds; if set, it is kept even past the budget
    max-rounds: The most rounds

OverrideSection:
  keys:
    benchmark: The benchmarks that it is for; `*` is any text and `?` any character
    metric: The metrics that it is for; `*` is any text and `?` any character
    threshold: The least change that matters in these rows
    fail-above: A smaller regression in these rows passes the gate
    ignore: "`true` shows these rows without judging them; `false` judges even a secondary metric"
    better: Which way is an improvement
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
    value: Its column, group or JMESPath expression; by default its name
    unit: The unit of numbers that come without one
    better: Which way is an improvement
    exact: It has no noise, so one round settles it
    primary: Judge it as well as the first metric

Matrix:
  keys:
    include: Values and settings for the cells whose axes agree; if none does, a new cell
    exclude: Combinations to leave out

Inclusion:
  keys:
    runs-on: For these cells, in place of the suite's
    container: For these cells, in place of the suite's
    timeout: For these cells, in place of the suite's

RunsOn:
  keys:
    gpus: How many GPUs the job needs, or their count, model and memory
    labels: Labels that the agent must have, all of them

Gpus:
  keys:
    count: How many; 1 by default
    model: Words that the GPU's name must hold, as in H100
    memory: The least for each GPU, as in 80GB

Container:
  table: [isolation.md, Containers]
  keys:
    context: The folder that the Dockerfile is built in; by default the repository's root
    args: Build arguments for the Dockerfile

Cache:
  keys:
    env: The variable that will name the folder
    path: The folder, if it lies in the checkout
    key-files: Files whose hash chooses the entry to start from

CollectSection:
  keys:
    run: The command, in head's checkout
    artifacts: Globs or folders to keep
    runs-on: What its agent must have
    container: The image in which it runs, or the Dockerfile that builds it

PublishSection:
  table: [publishing.md, To a branch, To the Hugging Face Hub]
  keys:
    files: Artifacts to commit to the branch
    author: The commit's author, as NAME <EMAIL>
    signoff: Add a Signed-off-by line to the commit

FileSection:
  keys:
    from: A glob over the artifacts
    to: A folder of the branch if it ends in a slash, and else a file

Triggers:
  keys:
    pull-request: Compare a pull request's head with its base
    comment: Run on a command in a pull request; on wherever `pull-request` is, unless `false`
    merge-queue: Compare a merge group with its base
    push: Compare a pushed commit with the branch's last measured one
    workflow: Measure the default branch after a GitHub Actions workflow succeeds
    schedule: Measure the default branch at these times, in cron's five fields and UTC

PullRequestTrigger:
  keys:
    branches: Patterns for the target branch; any by default
    paths: &paths Patterns, of which a changed file must match one; a later `!` takes back
    labels: The pull request must have one of these
    drafts: Run for drafts too
    approval: Whose commits wait for approval; `forks` by default

BranchTrigger:
  keys:
    branches: Patterns for the branch; the default branch by default
    paths: *paths

CommentTrigger:
  keys:
    command: The word that starts a command; /benchmark by default
    allow: The only logins that may give it; by default, all who can write

WorkflowTrigger:
  keys:
    name: The workflow's name
    title: A regular expression that the run's title must match; its named groups become inputs
