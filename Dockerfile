# docker build --target falcon .         the services
# docker build --target falcon-ui .      admin-gateway
# docker build --target falcon-tools .   what sync Jobs and publish pods run
# docker build --target zfs-agent .      the optional DaemonSet

# Any Debian whose C library is at least as new as the one the binaries were linked against.
ARG BASE=debian:trixie-slim
# `compiled` builds from source; `prebuilt` takes the context's dist/bin, dist/ui, dist/agent and dist/tools.
ARG BINARIES=compiled
# The sandbox keeps this stage as an image, so that a new toolbox installs no package again.
ARG PACKAGES=packages

FROM node:22-trixie-slim AS web
WORKDIR /source/web
COPY web/package.json web/package-lock.json ./
RUN npm ci --ignore-scripts
COPY proto ../proto
COPY web .
RUN npm run build

FROM rust:1.95-trixie AS builder
# The binaries of the image `falcon`. e2e/sandbox/stage.sh reads this line too.
ARG SERVICES="scheduler reconciler mirrorz-publisher"
WORKDIR /source
COPY . .
COPY --from=web /source/web/dist web/dist
RUN cargo build --release --locked --workspace $(printf -- '--bin %s ' $SERVICES admin-gateway zfs-agent falcon-toolbox) \
 && cd target/release \
 && install -D --target-directory /out/bin $SERVICES \
 && install -D --target-directory /out/ui admin-gateway \
 && install -D --target-directory /out/agent zfs-agent \
 && install -D --target-directory /out/tools falcon-toolbox

FROM scratch AS compiled
COPY --from=builder /out/ /

FROM scratch AS prebuilt
COPY dist/ /

FROM ${BINARIES} AS binaries

FROM ${BASE} AS packages
RUN apt-get -qq update \
 && DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends ca-certificates curl fcgiwrap git nginx rsync \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* /usr/share/doc/* /usr/share/locale/*

FROM ${PACKAGES} AS falcon-tools
COPY --from=binaries /tools/ /usr/local/bin/
# nginx finishes its responses on SIGQUIT; on SIGTERM it cuts them.
STOPSIGNAL SIGQUIT
CMD ["sh"]

FROM ${PACKAGES} AS certificates

# For GitHub, and for OTLP over HTTP, whose client doesn't start without any.
FROM ${BASE} AS service
COPY --from=certificates /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# Without malloc's caches of small blocks, what a burst of work has freed merges and is used again.
ENV GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0
USER 65532:65532

# It has no ZFS tools: it runs the host's, which match the host's kernel module.
FROM service AS zfs-agent
COPY --from=binaries /agent/ /usr/local/bin/
ENTRYPOINT ["zfs-agent"]

FROM service AS falcon-ui
COPY --from=binaries /ui/ /usr/local/bin/

FROM service AS falcon
COPY --from=binaries /bin/ /usr/local/bin/
