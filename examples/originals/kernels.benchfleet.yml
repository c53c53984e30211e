version: 1
suites:
  kernel:
    # For a kernel's own repository, which has the folders `build` and `benchmarks`.
    # The machine has torch and kernels[benchmark].
    run: kernels benchmark "$PWD"
    results: {from: stderr, format: kernels}  # Only the table on stderr has the reference's time.
    sides: {reference: reference-time, name: kernel}
    measure: {threshold: 5%, budget: 10m}
