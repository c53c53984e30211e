# shellcheck shell=bash disable=SC2154
# A Podman with a store of its own, and a Debian for it that needs no registry.

base=localhost/debian

start_podman() {
    needs_root
    needs podman runc mmdebstrap jq
    in_scratch
    export CONTAINERS_CONF=$scratch/containers.conf CONTAINERS_STORAGE_CONF=$scratch/storage.conf
    cat > "$CONTAINERS_CONF" <<END
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
tmp_dir = "$scratch/podman"
END
    printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "%s"\n' \
        "$scratch/store" "$scratch/run" > "$CONTAINERS_STORAGE_CONF"

    # With this machine's CA certificates, in case it reaches its packages through a proxy.
    mmdebstrap --variant=minbase \
        --customize-hook='upload /etc/ssl/certs/ca-certificates.crt /etc/host.crt' \
        bookworm debian.tar &> debian.log
    podman import --quiet --change='ENV PIP_CERT=/etc/host.crt' \
        --change='ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
        debian.tar $base > /dev/null
}

clean_up() { stop_podman; }

stop_podman() {
    for name in $(podman ps --all --format='{{.Names}}'); do
        podman logs "$name" &> "$name.log"
    done
    podman rm --all --force --depend --time=0 > /dev/null
    umount --quiet --recursive "$scratch/store/overlay"
}

build() { podman build --pull=never --network=host --tag="$1" "${@:2}" &> "build-$1.log"; }

build_ours() {
    build "$1" --file="$root/deploy/docker/$1.Dockerfile" --build-arg=BASE=$base "$root"
}
