# shellcheck shell=bash
# For scripts that test an instrumented build. They name themselves in GATECHECK_INSTALL, and are
# then called back by test/bin/cluster with the private root folder.

# install_variant NAME ROOT MAKE_ARGUMENT...: builds a copy of the sources in build/NAME, so that no
# instrumented object is left where "make install" would take it.
install_variant() {
    mkdir -p "build/$1"
    find "build/$1" \( -name '*.[ch]' -o -name '*.sql' -o -name '*.so' \) -delete
    tar -c --exclude='*.[od]' Makefile gatecheck.control src sql | tar -C "build/$1" -x
    [ ! -d "test/$1" ] || cp -Rp "test/$1" "build/$1/src"
    make -s -C "build/$1" -j"$(nproc)" DESTDIR="$2" PLAIN=1 "${@:3}" install
}

# wrap_server ROOT COMMAND...: from now on, pg_ctl starts the server through the command.
wrap_server() {
    local server
    server=$1$("${PG_CONFIG:-pg_config}" --bindir)/postgres
    [ -f "$server.real" ] || mv "$server" "$server.real"
    cat >"$server" <<EOF
#!/usr/bin/env bash
[ "\$1" != -D ] || exec $(printf '%q ' "${@:2}") "\$0.real" "\$@"
exec "\$0.real" "\$@"
EOF
    chmod 755 "$server"
}

# install_sanitized NAME ROOT SANITIZERS MAKE_ARGUMENT...: the server is not instrumented, so it
# must load the runtime first. What the server holds until it exits is no leak.
install_sanitized() {
    install_variant "$1" "$2" CC=clang "${@:4}" \
        COPT="-w -O1 -g -fno-omit-frame-pointer -fsanitize=$3 -fno-sanitize-recover=all -shared-libasan"
    # An empty library starts ASan before any other. Started from inside p11-kit's constructor,
    # which Debian's server loads, it leaves a lock of the C library held.
    clang -xc /dev/null -fsanitize=address -shared-libasan -fPIC -shared -Wl,-z,initfirst -o "$2/first.so"
    wrap_server "$2" env LD_PRELOAD="$(clang -print-file-name="libclang_rt.asan-$(uname -m).so") $2/first.so" \
        ASAN_OPTIONS=detect_leaks=0:abort_on_error=1 UBSAN_OPTIONS=print_stacktrace=1
}
