# For a tag such as v2.0.0: attaches every form to a release, and pushes the container image.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  package:
    runs-on: ubuntu-24.04
    container:
      image: mambaorg/micromamba:2.9.0-debian12
      options: --user root
    timeout-minutes: 60
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends git ca-certificates
      - uses: actions/checkout@v4
      - run: |
          scripts/package
          scripts/repack "build/imgctl-${GITHUB_REF_NAME#v}-linux-aarch64.tar.gz"
          mkdir forms
          mv build/*.tar.gz build/*.deb build/*.rpm build/*.whl forms
          cd forms && sha256sum -- * >../SHA256SUMS && mv ../SHA256SUMS .
        env:
          IMGCTL_RELEASES: ${{ github.server_url }}/${{ github.repository }}/releases/download
      - uses: actions/upload-artifact@v4
        with:
          name: forms
          path: forms
  publish:
    needs: package
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: forms
          path: forms
      - uses: docker/setup-qemu-action@v3
      - run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          scripts/make-image "ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" forms/*.tar.gz </dev/null
      - run: gh release create "$GITHUB_REF_NAME" forms/* --verify-tag --notes "See CHANGELOG.md for what has changed, and how to upgrade."
