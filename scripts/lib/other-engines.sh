#!/usr/bin/env bash
# Runs a command once on each engine that Debian has: the one that runs already, Docker 26 from Debian 13,
# with each of its image stores, Docker 28 from Debian testing, and Podman. ENGINES may name fewer.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/common.sh"

dir=$(mktemp -d /var/tmp/imgctl-engine.XXXX)
trap '"$ROOT/scripts/stack" remove "$dir"' EXIT

# on_docker SUITE SETTINGS COMMAND...
on_docker() (
    mkdir -p "$dir"
    echo "$2" >"$dir/daemon.json"
    eval "$(use_docker_of "$1" && "$ROOT/scripts/stack" start "$dir" | grep DOCKER_HOST)"
    "${@:3}"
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

containerd_store='{"features": {"containerd-snapshotter": true}}'
failed=0
for engine in ${ENGINES:-running overlay2 containerd docker-28 podman}; do
    say "on $engine"
    case $engine in
    running) "$@" ;;
    overlay2) on_docker trixie '{}' "$@" ;;
    containerd) on_docker trixie "$containerd_store" "$@" ;;
    docker-28) on_docker forky "$containerd_store" "$@" ;;
    podman) on_podman "$@" ;;
    esac || failed=1
    "$ROOT/scripts/stack" remove "$dir"
done
exit "$failed"
