FROM golang:1.26.8 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY client client
COPY cmd cmd
COPY internal internal
# What "gapless version" prints, since the build has no git history.
ARG RELEASE
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -X github.com/gapless/gapless/internal/cli.release=$RELEASE" \
    -o /gapless ./cmd/gapless && mkdir -m 0700 /data

# The program is static and has its own time zones, so it needs only the authorities' certificates.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /gapless /gapless
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
# An xlsx export goes through a temporary file.
ENV TMPDIR=/data
WORKDIR /data
VOLUME /data
EXPOSE 8420
ENTRYPOINT ["/gapless"]
CMD ["serve", "--listen", "0.0.0.0:8420"]
