# PostgreSQL's official image with gatecheck installed:
#
#   docker build -t gatecheck --build-arg PG_MAJOR=18 .
#
# Or gatecheck's files alone, for CloudNativePG to mount into PostgreSQL 18 or later:
#
#   docker build -t gatecheck-extension --target extension .
#
# The project's CI builds neither image.  It tests the same make targets on a real server.
ARG PG_MAJOR=18
ARG DEBIAN=trixie

FROM postgres:${PG_MAJOR}-${DEBIAN} AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        gcc libc6-dev libjson-c-dev libpcre2-dev make "postgresql-server-dev-$PG_MAJOR"
COPY . /gatecheck
RUN make -C /gatecheck -j"$(nproc)" install DESTDIR=/installed \
    && make -C /gatecheck layout LAYOUT=/layout

FROM scratch AS extension
COPY --from=build /layout/ /

FROM postgres:${PG_MAJOR}-${DEBIAN}
RUN apt-get update \
    && apt-get install -y --no-install-recommends libjson-c5 libpcre2-8-0 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /installed/usr/ /usr/
