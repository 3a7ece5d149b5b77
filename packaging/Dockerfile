# imgctl's own image, for scripts/make-image: a release archive with glibc, the authorities, the time zones, and BusyBox for a CI's scripts.
ARG BASE_IMAGE
FROM ${BASE_IMAGE} AS root
WORKDIR /debs
RUN apt-get update && apt-get -o APT::Sandbox::User=root download base-files libc6 busybox ca-certificates tzdata
# dpkg's list stays, so that an inventory or a scanner knows what is there.
RUN mkdir -p /out/var/lib/dpkg && for deb in *.deb; do \
        dpkg-deb -x "$deb" /out && dpkg-deb -f "$deb" >>/out/var/lib/dpkg/status && \
        printf 'Status: install ok installed\n\n' >>/out/var/lib/dpkg/status || exit; \
    done
WORKDIR /out
RUN cat usr/share/ca-certificates/mozilla/*.crt >etc/ssl/certs/ca-certificates.crt && \
    rm -r usr/share/ca-certificates usr/share/man usr/share/zoneinfo/right usr/sbin/* usr/lib/*/gconv && \
    echo root:x:0:0::/root:/bin/sh >etc/passwd && echo root:x:0: >etc/group && \
    for name in $(bin/busybox --list); do [ -e "bin/$name" ] || ln -s busybox "bin/$name"; done

FROM scratch
ARG TARGETARCH
COPY --from=root /out /
COPY ${TARGETARCH} /usr/local
ENV PATH=/usr/local/bin:/usr/bin:/bin
RUN ["imgctl", "--version"]
WORKDIR /workspace
CMD ["imgctl", "--help"]
