# From the repository's root: docker build -f deploy/Dockerfile -t tickrun .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -o /out/ \
    -ldflags "-s -w -X github.com/tickrun/tickrun/pkg/version.release=$VERSION" ./cmd/trigger ./cmd/taskctl

# Commands run under /bin/sh, so this is a distribution and not a bare binary.
# The node reaps orphans itself, and needs no init.
FROM debian:13-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/tickrun tickrun
COPY --from=build /out/ /usr/local/bin/
USER 10001
WORKDIR /var/lib/tickrun
ENV PORT=8080
EXPOSE 8080
ENTRYPOINT ["trigger"]
