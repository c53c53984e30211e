#!/usr/bin/env bash
# An agent that takes one job and exits. Install the agent alone where the nodes can read it:
#   python3 -m venv ~/benchfleet && ~/benchfleet/bin/pip install -c requirements/agent.lock ./agent
# sbatch passes on your environment, and the options after the script's name:
#   export PATH=$PATH:~/benchfleet/bin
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

# After one signal the agent would finish its job, which Slurm does not wait for. The second signal
# makes it return the job to the queue.
trap 'kill "$agent" && sleep 0.2 && kill "$agent" || true; wait "$agent"; exit' TERM
wait "$agent"
