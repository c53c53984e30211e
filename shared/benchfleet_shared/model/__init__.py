"""The values that the programs exchange: plans, samples, policies and verdicts. No I/O."""
