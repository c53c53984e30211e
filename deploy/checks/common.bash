# shellcheck shell=bash
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
PATH=$PATH:$root/.venv/bin
# Nothing here may reach a real fleet, cluster or account of whoever runs it.
unset "${!BENCHFLEET_@}" "${!SLURM_@}" "${!SBATCH_@}" "${!CONTAINER_@}" KUBECONFIG

fail() { echo "error: $*" >&2; exit 1; }
passed() { echo "ok: $*"; }

needs() {
    for program; do
        command -v "$program" > /dev/null || fail "$program is missing; see the head of $0"
    done
}

needs_root() { ((EUID == 0)) || fail "this makes namespaces; run it as root"; }

# Restarts the script in new namespaces, which have only loopback and end all its processes with it.
isolate() {
    needs_root
    needs unshare ip
    (($$ == 1)) || exec unshare --net --uts --pid --fork --kill-child --mount-proc "$0"
    ip link set lo up
}

# Goes to a folder that is removed at the end, after `clean_up`.
in_scratch() {
    scratch=$(mktemp -d -t benchfleet-check.XXXXXX)
    trap leave_scratch EXIT
    export XDG_CONFIG_HOME=$scratch/config XDG_DATA_HOME=$scratch/data
    cd "$scratch"
}

clean_up() { :; }

leave_scratch() {
    local status=$?
    clean_up || true
    ((status == 0)) || tail -v -n 25 "$scratch"/*.log >&2 || true
    rm -rf "$scratch"
}

eventually() {
    local deadline=$((SECONDS + 90))
    until "$@" > /dev/null 2>&1; do
        ((SECONDS < deadline)) || fail "waited 90 s for: $*"
        sleep 0.3
    done
}

prints() { local output; output=$("${@:2}") && grep -q -- "$1" <<< "$output"; }

# A repository with the suite file that is on stdin.
make_repository() {
    git init --quiet --initial-branch=main "$1"
    cat > "$1/.benchfleet.yml"
    git -C "$1" add .
    git -C "$1" -c user.name=check -c user.email=check@example.invalid commit --quiet -m Start
}

# Prints the id of a new run of the repository `demo`.
submit() { benchctl submit demo --head "${2:-main}" --suite "$1" --json | jq -r .id; }
job_is() { benchctl runs show "$1" --json | jq -e ".jobs[0] | $2"; }

# cert.pem and key.pem for this host name. The certificate is its own authority.
make_certificate() {
    openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj "/CN=$1" \
        -addext "subjectAltName=DNS:$1,IP:127.0.0.1" -out cert.pem -keyout key.pem 2> openssl.log
}
