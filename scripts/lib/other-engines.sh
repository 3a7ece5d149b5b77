#!/usr/bin/env bash
# Runs a command once on each other engine that Debian has: Docker 26 from Debian 13, with each of
# its image stores, and Podman. ENGINES may name fewer.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/common.sh"

unpacked=$ROOT/build/tools/docker-26
dir=$(mktemp -d /var/tmp/imgctl-engine.XXXX)
trap '"$ROOT/scripts/stack" remove "$dir"' EXIT

# apt is given a state of its own, so that the machine's sources stay as they are.
unpack_docker_26() {
    local state
    state=$(mktemp -d)
    mkdir -p "$state/lists/partial" "$unpacked"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) trixie main" >"$state/sources.list"
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$state/lists"
        -o "Dir::Cache=$state" -o APT::Sandbox::User=root)
    "${apt[@]}" update
    (cd "$state" && "${apt[@]}" download docker.io containerd && for deb in *.deb; do dpkg-deb -x "$deb" "$unpacked"; done)
    rm -rf "$state"
}

on_docker() (
    [ -d "$unpacked/usr" ] || unpack_docker_26
    mkdir -p "$dir"
    echo "$1" >"$dir/daemon.json"
    eval "$(PATH=$unpacked/usr/sbin:$unpacked/usr/bin:$PATH "$ROOT/scripts/stack" start "$dir" | grep DOCKER_HOST)"
    "${@:2}"
)

on_podman() (
    need_packages podman runc
    mkdir -p "$dir"
    echo '{}' >"$dir/daemon.json"
    printf '[[registry]]\nlocation = "127.0.0.1"\ninsecure = true\n' >"$dir/registries.conf"
    # Podman's defaults, crun and limits above the caller's, do not work on every host.
    printf '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]\n' >"$dir/containers.conf"
    CONTAINERS_CONF=$dir/containers.conf CONTAINERS_REGISTRIES_CONF=$dir/registries.conf \
        podman --root "$dir/root" --runroot "$dir/run" --cgroup-manager cgroupfs \
        --runtime runc --events-backend none system service --time 0 "unix://$dir/podman.sock" &
    service=$!
    trap 'kill "$service"' EXIT
    export DOCKER_HOST=unix://$dir/podman.sock
    until docker version >/dev/null 2>&1; do kill -0 "$service" && sleep 0.2 || exit 1; done
    "$@"
)

failed=0
for engine in ${ENGINES:-overlay2 containerd podman}; do
    say "on $engine"
    case $engine in
    overlay2) on_docker '{}' "$@" ;;
    containerd) on_docker '{"features": {"containerd-snapshotter": true}}' "$@" ;;
    podman) on_podman "$@" ;;
    esac || failed=1
    "$ROOT/scripts/stack" remove "$dir"
done
exit "$failed"
