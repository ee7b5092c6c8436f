# `make` builds build/wavegate. SANITIZE=1 builds the same under ASan and UBSan, in build/sanitize.

VERSION   := 0.1.0
LIBRARIES := libsystemd libpq sqlite3 odbc libevent libevent_pthreads rdkafka jansson yaml-0.1 expat libxxhash zlib libzstd openssl libcurl
LIBRARIES += krb5 krb5-gssapi

CFLAGS ?= -O2 -g
ifeq ($(SANITIZE),thread)
BUILD  := build/threads
CFLAGS := -O1 -g -fsanitize=thread
else ifdef SANITIZE
BUILD  := build/sanitize
CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
else ifdef FUZZ
BUILD  := build/fuzz
CC     := clang-14
CFLAGS := -O1 -gline-tables-only -fno-omit-frame-pointer -fsanitize=fuzzer-no-link,address,undefined \
          -fno-sanitize-recover=all -D__SANITIZE_ADDRESS__ -w
else
BUILD     := build
ALLOCATOR := -Wl,--push-state,--no-as-needed -lmimalloc -Wl,--pop-state
endif

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
            -Wno-unused-parameter -Wno-missing-field-initializers -Wno-format-truncation
LANGUAGE  = -std=gnu11 -D_GNU_SOURCE -DWAVEGATE_VERSION='"$(VERSION)"' -I. \
            $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
# Linked as shared libraries, Snappy and its C++ runtime would add 1 MiB to every idle service.
SNAPPY   := -l:libsnappy.a -l:libstdc++.a
LDLIBS    = $(shell pkg-config --libs $(LIBRARIES)) $(SNAPPY) -lbz2 -lm -pthread

MAIN         := gateway/commands/main.c
SOURCES      := $(filter-out $(MAIN),$(sort $(shell find codec gateway sources sinks -name '*.c')))
UNIT_TESTS   := $(patsubst test/unit/%.c,$(BUILD)/unit/%,$(wildcard test/unit/test_*.c))
UNIT_SUPPORT := $(filter-out test/unit/test_%,$(wildcard test/unit/*.c))
FUZZ_TARGETS := $(filter-out %/libfuzzer.c %/replay.c,$(wildcard test/fuzz/*.c)) test/unit/random_rows.c
objects       = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))

C_FILES ?= $(sort $(shell find codec gateway sources sinks test -name '*.[ch]'))
CORES   := $(shell nproc)
# Most end-to-end tests wait rather than compute, so there are more workers than cores.
WORKERS ?= 6
PYTEST   = SANITIZE=$(SANITIZE) scripts/python -m pytest
ROUNDS  ?= 2
MINUTES ?= 30
SEED    ?= $(shell date +%s)
FUZZ_TIME ?= 60

PREFIX ?= /usr/local
SHARE   = $(DESTDIR)$(PREFIX)/share
UNITS  ?= $(PREFIX)/lib/systemd/system
MANUAL  = $(wildcard *.md) $(shell find docs conf \( -name wavegate-state -o -name out \) -prune -o -type f -print)
ZSH_FOLDER = $(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)

.PHONY: all install deb bench docs demo test test-librdkafka unit e2e crash fuzz sql-memory soak loop-delay lint tidy format clean
.SECONDARY:

all: $(BUILD)/wavegate

$(BUILD)/wavegate: $(call objects,$(MAIN)) $(BUILD)/libwavegate.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(ALLOCATOR) $(LDLIBS)

# A gateway with one source file replaced by a patched copy, for the crash checker to catch.
$(BUILD)/broken/%/wavegate: $(call objects,$(BUILD)/broken/%.c $(MAIN)) $(BUILD)/libwavegate.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/parse_with_jansson: $(call objects,test/bench/peers/parse_with_jansson.c)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -ljansson

build/%.so: test/preload/%.c
	$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O2 -g -shared -fPIC -o $@ $<

build/test_blocking_for_races: test/unit/test_blocking.c gateway/core/blocking.c gateway/core/loop.c codec/base/memory.c
	$(CC) $(LANGUAGE) $(WARNINGS) -O1 -g -fsanitize=thread -o $@ $^ $(shell pkg-config --libs libevent_pthreads) -lcmocka

$(BUILD)/libwavegate.a: $(call objects,$(SOURCES))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(call objects,gateway/admin/web.c): gateway/admin/page.html

$(BUILD)/unit/support.a: $(call objects,$(UNIT_SUPPORT))
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/unit/%: $(BUILD)/objects/test/unit/%.o $(BUILD)/unit/support.a $(BUILD)/libwavegate.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

# libfuzzer.c and replay.c are two ways into the same targets, which say what is wrapped and why.
$(BUILD)/libfuzzer: LDFLAGS += -fsanitize=fuzzer
$(BUILD)/libfuzzer $(BUILD)/replay: $(BUILD)/%: $(call objects,test/fuzz/%.c $(FUZZ_TARGETS)) $(BUILD)/libwavegate.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -Wl,--wrap=fopen,--wrap=open,--wrap=source_use_decoder

$(BUILD)/generated/%: $(BUILD)/wavegate
	@mkdir -p $(@D)
	$< generate $* >$@

install: all $(addprefix $(BUILD)/generated/,man bash zsh)
	install -D $(BUILD)/wavegate $(DESTDIR)$(PREFIX)/bin/wavegate
	install -Dm644 $(BUILD)/generated/man $(SHARE)/man/man1/wavegate.1
	install -Dm644 $(BUILD)/generated/bash $(SHARE)/bash-completion/completions/wavegate
	install -Dm644 $(BUILD)/generated/zsh $(SHARE)/zsh/$(ZSH_FOLDER)/_wavegate
	for file in $(MANUAL); do install -Dm644 $$file $(SHARE)/doc/wavegate/$$file || exit; done
	install -Dm644 conf/wavegate.sysusers $(DESTDIR)$(PREFIX)/lib/sysusers.d/wavegate.conf
	sed 's|=/usr/bin/|=$(PREFIX)/bin/|' conf/wavegate.service >$(BUILD)/generated/unit
	install -Dm644 $(BUILD)/generated/unit $(DESTDIR)$(UNITS)/wavegate.service

deb:
	@scripts/install-packages build deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) --silent -j$(CORES) install DESTDIR=$(BUILD)/deb PREFIX=/usr UNITS=/lib/systemd/system
	@scripts/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

demo:
	@scripts/install-packages build
	@$(MAKE) --no-print-directory -j$(CORES) all
	$(BUILD)/wavegate demo

test:
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory -j$(CORES) all $(UNIT_TESTS) $(BUILD)/replay
	@$(MAKE) --no-print-directory unit e2e

unit: $(UNIT_TESTS) $(if $(SANITIZE),,build/test_blocking_for_races) $(BUILD)/replay
	@for test in $^; do $$test || exit 1; done

e2e: all build/unreliable_disk.so
	$(PYTEST) --numprocesses $(WORKERS) --dist worksteal $(TESTS)

# The Kafka tests once more, with the librdkafka from Confluent's Python package in place of Debian's.
test-librdkafka:
	@LIBRDKAFKA=current $(MAKE) --no-print-directory e2e TESTS="test/e2e/test_kafka_*.py test/e2e/test_avro_kafka.py"

crash:
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory -j$(CORES) all build/unreliable_disk.so
	CRASH_ROUNDS=$(ROUNDS) CRASH_SEED=$(SEED) $(PYTEST) --numprocesses $(WORKERS) --dist worksteal --timeout 0 -m "" \
	    $(addprefix test/e2e/test_,crash.py combined_faults.py disk_faults.py kafka_shared.py)

# Ten million rows from table to table on each SQL driver, which must fit in 64 MiB.
sql-memory: all
	SQL_MEMORY_ROWS=10000000 $(PYTEST) --timeout 0 -rP test/e2e/test_sql_source.py -k bounded_memory

# For example: make fuzz TARGETS="json config" FUZZ_TIME=600
fuzz:
	@scripts/install-packages build fuzz
	@$(MAKE) --no-print-directory -j$(CORES) FUZZ=1 build/fuzz/libfuzzer
	@scripts/fuzz build/fuzz $(FUZZ_TIME) $(TARGETS)

soak:
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory -j$(CORES) all
	SOAK_MINUTES=$(MINUTES) $(PYTEST) --timeout 0 -m long --capture no test/e2e/test_soak.py

loop-delay: all build/loop_delay.so
	$(PYTEST) -m long --capture no test/e2e/test_loop_delay.py

# A part of it, for example: make bench BENCH="streams-to-kafka/trades --rows 100000"
bench:
	@scripts/install-packages build bench
	@$(MAKE) --no-print-directory -j$(CORES) all $(BUILD)/parse_with_jansson
	@PYTHONPATH=scripts:test:test/e2e scripts/python -m bench $(BENCH)

docs: all
	$(BUILD)/wavegate options >docs/options.md

lint:
	@scripts/install-packages build lint
	@clang-format --dry-run --Werror $(C_FILES)
	scripts/python scripts/check_includes.py
	scripts/python -m ruff check
	scripts/python -m ruff format --check
	scripts/python -m mypy
	@$(MAKE) --no-print-directory tidy

tidy:
	@echo "clang-tidy: $(words $(filter %.c,$(C_FILES))) files"
	@printf '%s\n' $(filter %.c,$(C_FILES)) | \
	    xargs -P $(CORES) -I FILE clang-tidy --quiet FILE -- $(LANGUAGE) -fno-caret-diagnostics

format:
	@scripts/install-packages lint
	@clang-format -i $(C_FILES)
	scripts/python -m ruff check --select I --fix --quiet
	scripts/python -m ruff format

clean:
	rm -rf build

-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
