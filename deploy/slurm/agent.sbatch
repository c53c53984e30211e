#!/usr/bin/env bash
# An agent that takes one job and leaves. sbatch passes on your environment and what follows the
# script's name:
#   export BENCHFLEET_COORDINATOR=bench.example:7420 BENCHFLEET_JOIN_TOKEN=...
#   sbatch --gpus=1 deploy/slurm/agent.sbatch --label=h100
#
#SBATCH --job-name=benchfleet-agent
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --time=3:00:00
#SBATCH --signal=B:TERM@90
#SBATCH --no-requeue
set -euo pipefail

# On the node's own disk: a shared file system would be part of what is measured.
data=$(mktemp -d -t benchfleet.XXXXXX)
trap 'chmod -R u+w "$data"; rm -rf "$data"' EXIT

benchfleet-agent --once --wait-for-job=2m --data-dir="$data" --name="slurm-$SLURM_JOB_ID" "$@" &
agent=$!

# One signal would only drain it, and Slurm will not wait. The second gives the job back.
trap 'kill "$agent" && sleep 0.2 && kill "$agent" || true; wait "$agent"; exit' TERM
wait "$agent"
