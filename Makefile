EXTENSION = gatecheck
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)

MODULE_big = gatecheck
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c src/*/*/*.c)))
DATA = $(filter-out $(DATA_built),$(wildcard sql/$(EXTENSION)--*.sql))
LAST_RELEASE = 0.1.0
INSTALL_SQL = sql/$(EXTENSION)--$(EXTVERSION).sql
UPDATE_SQL = sql/$(EXTENSION)--$(LAST_RELEASE)--$(EXTVERSION).sql
DATA_built = $(INSTALL_SQL) $(UPDATE_SQL)
PG_CPPFLAGS = -Isrc -idirafter src/base/fallback -DGATECHECK_VERSION='"$(EXTVERSION)"'
PG_CFLAGS = -MMD -MP
# ASSERTS=1 makes our assertions fire on a server that was built without its own.
PG_CPPFLAGS += $(if $(ASSERTS),-DUSE_ASSERT_CHECKING=1)
SHLIB_LINK = -lpcre2-8 -ljson-c $(filter -lcrypto,$(LIBS)) -Wl,-Bsymbolic
EXTRA_CLEAN = $(OBJS:.o=.d) build

REGRESS = $(sort $(basename $(notdir $(filter-out sql/$(EXTENSION)--%,$(wildcard sql/*.sql)))))
REGRESS_OPTS = --encoding=UTF8 --no-locale
ISOLATION = $(sort $(basename $(notdir $(wildcard test/isolation/specs/*.spec))))
ISOLATION_OPTS = --inputdir=test/isolation

# Nothing here gains from being inlined by the server's JIT.
override with_llvm = no

# These install what they need, so they must work before PGXS is there.
STANDALONE = test sanitize valgrind coverage fuzz soak serial demo console bench order lint format deb dist

ifneq ($(filter-out $(STANDALONE),$(or $(MAKECMDGOALS),all)),)
PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs))
ifeq ($(PGXS),)
$(error "$(PG_CONFIG)" names no PGXS; run test/bin/setup, or set PG_CONFIG (see docs/install.md))
endif
include $(PGXS)

# conda-forge's servers name the cross compiler that built them, which few machines have.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = cc
endif

# Nor need this compiler know every warning that the server's did.
accepted = $(shell $(CC) $(1) -fsyntax-only -xc /dev/null 2>/dev/null && echo $(1))
ifeq ($(call accepted,$(filter -W%,$(CFLAGS))),)
override CFLAGS := $(foreach flag,$(CFLAGS),$(if $(filter -W%,$(flag)),$(call accepted,$(flag)),$(flag)))
endif

# An admission makes thousands of calls into the server and between our files.
override CFLAGS := $(CFLAGS) $(call accepted,-fno-plt -fno-semantic-interposition)

# It also runs more code than the processor's caches hold, so we optimize across files, and put the
# functions of src/order.ld side by side.  PLAIN=1 leaves both out, and links sooner.
ifndef PLAIN
links = $(shell mkdir -p build && $(CC) $(1) -Werror -shared -xc /dev/null -o build/probe.so 2>/dev/null && echo $(1))
ORDER = -Wl,-T,src/order.ld
EXPORTS = -Wl,--version-script=src/exports.map
override CFLAGS := $(CFLAGS) -ffunction-sections $(call links,-flto=auto) \
	$(call links,--param=builtin-expect-probability=98)
SHLIB_LINK += $(call links,$(ORDER)) $(call links,$(EXPORTS))
$(shlib): src/order.ld src/exports.map
endif

# The recipe always runs, but touches the file only when its text changes.
remember = @mkdir -p build && echo '$(1)' | cmp -s - $@ || echo '$(1)' > $@

build/target: FORCE
	$(call remember,$(EXTVERSION) $(VERSION) $(includedir_server) $(ASSERTS) $(PLAIN))

$(OBJS): build/target

INSTALL_PARTS = $(sort $(wildcard sql/install/*.sql))
UPDATE_PARTS = $(sort $(wildcard sql/update/*.sql))

build/parts: FORCE
	$(call remember,$(INSTALL_PARTS) $(UPDATE_PARTS) $(OBJS))

$(shlib): build/parts

$(INSTALL_SQL): $(INSTALL_PARTS) build/parts
	cat $(INSTALL_PARTS) > $@

$(UPDATE_SQL): sql/update/assemble sql/$(EXTENSION)--$(LAST_RELEASE).sql $(INSTALL_SQL) $(UPDATE_PARTS)
	perl $^ > $@

# A folder for PostgreSQL 18's extension_control_path (share) and dynamic_library_path (lib), as
# CloudNativePG mounts one.  "system" has the libraries that a server's image may lack.
LAYOUT = build/layout

layout: all
	install -D -m 644 -t '$(LAYOUT)/share/extension' $(EXTENSION).control $(DATA) $(DATA_built)
	install -D -m 755 -t '$(LAYOUT)/lib' $(shlib)
	install -D -m 755 -t '$(LAYOUT)/system' $$(ldd ./$(shlib) | awk '/libjson-c|libpcre2/ { print $$3 }')

-include $(OBJS:.o=.d)
endif

test:
	@test/bin/suites $(SUITES)

sanitize:
	@test/bin/sanitize $(SUITES)

valgrind:
	@test/bin/sanitize --valgrind $(SUITES)

coverage:
	@test/bin/coverage $(SUITES)

fuzz:
	@test/fuzz/fuzz $(TARGETS)

soak:
	@test/bin/setup run test/bin/cluster run test/soak/run --admissions $(or $(ADMISSIONS),1000000) \
		--crashes $(or $(CRASHES),50) --seed $(or $(SEED),1)

serial:
	@test/bin/setup run test/bin/cluster run python3 test/serial/run --seed $(or $(SEED),1) \
		$(if $(CASE),--case $(CASE),--count $(or $(SCHEDULES),20000))

demo:
	@test/bin/setup run test/bin/cluster run psql -X -f examples/demo.sql

console:
	@test/bin/setup apt console/packages
	@test/bin/setup run test/bin/cluster run console/demo/run

bench:
	@test/bin/setup run test/bin/cluster run test/bench/measure $(if $(QUICK),--quick) $(if $(CHART),--chart) $(CASES)

order:
	@test/bench/order

lint:
	@.ci/lint

format:
	@.ci/lint --fix

deb dist:
	@test/package/build $@ $(EXTVERSION)

.PHONY: $(STANDALONE) layout FORCE
