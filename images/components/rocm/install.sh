# shellcheck shell=bash
if [ -n "${PACKAGED:-}" ]; then
    apt_install hipcc libamdhip64-dev
else
    # apt accepts only the key with this fingerprint, and checks every package against it.
    fingerprint=CA8BB4727A47B4D09B4EE8969386B48A1A693C5C
    repository=https://repo.radeon.com/rocm
    apt_install apt-transport-https gnupg kmod libelf1 libnuma-dev
    curl -fsSL --retry 3 "$repository/rocm.gpg.key" | gpg --dearmor >/etc/apt/trusted.gpg.d/rocm.gpg
    # AMD named its one suite xenial until 4.2, then ubuntu, and by codename from 5.3.
    suite=$CODENAME
    if dpkg --compare-versions "$VERSION" lt 5.3; then suite=ubuntu; fi
    if dpkg --compare-versions "$VERSION" lt 4.3; then suite=xenial; fi
    echo "deb [arch=amd64 signed-by=$fingerprint] $repository/apt/$VERSION $suite main" >/etc/apt/sources.list.d/rocm.list
    printf 'Package: *\nPin: origin repo.radeon.com\nPin-Priority: 600\n' >/etc/apt/preferences.d/rocm
    apt_install rocm-dev rocm-libs rocm-utils rccl
fi
