version: 1
suites:
  kernel:
    triggers:
      # The run's title must start with the kernel's name and a colon. Other runs are ignored.
      workflow: {name: Build Release, title: '^(?P<kernel>[A-Za-z0-9_-]+):'}
    inputs:
      kernel: {required: true, pattern: '[A-Za-z0-9_-]+', description: Its name on the Hub}
    concurrency: 'kernel-{inputs.kernel}'
    runs-on: {gpus: 1}
    network: true  # The harness downloads the kernel's published build.
    run: python3 harness.py "kernels-community/$INPUT_KERNEL"
    results: {from: stderr, format: kernels}  # Only the table on stderr has the reference's time.
    sides: {reference: reference-time, name: kernel}
    measure: {threshold: 5%, budget: 10m}
    publish: {hub: 'kernels-community/{inputs.kernel}', type: kernel, secret: HF_TOKEN}
