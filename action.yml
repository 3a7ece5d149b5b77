name: Install imgctl
description: Puts a release of imgctl on the PATH of a Linux runner.
inputs:
  version:
    description: The release.
    default: 2.0.0
  releases:
    description: The URL that has v<version>/<archive> under it. By default, the releases of this action's repository.
    default: ""
  sha256:
    description: The checksum that the archive must have.
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      env:
        VERSION: ${{ inputs.version }}
        RELEASES: ${{ inputs.releases || format('{0}/{1}/releases/download', github.server_url, github.action_repository) }}
        SHA256: ${{ inputs.sha256 }}
      run: |
        into=$(mktemp -d -p "$RUNNER_TEMP")
        curl -fsSL --retry 3 -o "$into/archive" "$RELEASES/v$VERSION/imgctl-$VERSION-linux-$(uname -m).tar.gz"
        [ -z "$SHA256" ] || sha256sum --check <<<"$SHA256  $into/archive"
        tar -xzf "$into/archive" -C "$into" --strip-components=1
        echo "$into/bin" >>"$GITHUB_PATH"
        "$into/bin/imgctl" --version
