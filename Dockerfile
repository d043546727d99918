ARG BUILDER=docker.io/library/rust:1.95-bookworm
ARG RUNTIME=gcr.io/distroless/cc-debian12:nonroot

FROM ${BUILDER} AS build
ARG SOURCE=/src
ARG TARGET_DIR=/cache
WORKDIR ${SOURCE}
COPY . .
RUN --mount=type=cache,target=/cache make build && mv dist /dist

FROM ${RUNTIME}
COPY --from=build /dist/oarlock /oarlock
COPY --from=build /dist/plugins /plugins
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/oarlock"]
CMD ["run", "--plugin-dir", "/plugins"]
