# Of one Debian release, so that the runtime has the C library that the host was linked against.
ARG BUILDER=docker.io/library/rust:1.95-trixie
ARG RUNTIME=gcr.io/distroless/cc-debian13:nonroot

FROM ${BUILDER} AS build
ARG SOURCE=/src
ARG TARGET_DIR=/cache
ARG TARGETPLATFORM
WORKDIR ${SOURCE}
COPY . .
# Cargo has the same paths on every platform, so builds that shared a cache would take each other's binaries.
RUN --mount=type=cache,id=oarlock-${TARGETPLATFORM},target=/cache,sharing=locked \
    make optimised && mv dist /dist && mkdir /runtime && mkdir -m 1777 /runtime/cache

FROM ${RUNTIME}
COPY --from=build /dist/oarlock /oarlock
COPY --from=build /dist/plugins /plugins
# OpenShift runs the image as a user of its own, who can neither enter nor write to the base image's home.
COPY --from=build /runtime/ /
ENV OARLOCK_CACHE_DIR=/cache/oarlock
WORKDIR /
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/oarlock"]
CMD ["run", "--plugin-dir", "/plugins"]
