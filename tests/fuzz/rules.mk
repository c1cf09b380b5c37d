# Builds that are only for testing: the fuzzers, a program whose allocations fail on request, and
# the extension under ThreadSanitizer.

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= recording elf dwarf unwind embedded jit_dump packed tool_output
FUZZ_CC ?= clang

# One at a time. Inputs that reach new code pile up in build/fuzz/corpus, for the next run to start
# from. One that fails lands in tests/fuzz/found, where it is a test from then on.
fuzz: $(FUZZ_TARGETS:%=build/fuzz/fuzz-%) | develop
	PYTHONPATH=tests $(BIN)/python -m support.seeds build/fuzz/corpus
	set -e; for target in $(FUZZ_TARGETS); do \
		mkdir -p tests/fuzz/found/$$target; \
		build/fuzz/fuzz-$$target -max_total_time=$(FUZZ_SECONDS) -max_len=32768 -timeout=20 \
			-print_final_stats=1 -artifact_prefix=tests/fuzz/found/$$target/ \
			build/fuzz/corpus/$$target tests/fuzz/found/$$target; \
	done

FUZZ_SANITIZERS := $(SANITIZERS) -fsanitize=fuzzer-no-link
$(eval $(call flavour,fuzz,$(FUZZ_CC),$(FUZZ_SANITIZERS)))

build/fuzz/fuzz-%: build/fuzz/tests/fuzz/%.o $(call objects,fuzz,$(CORE))
	@$(FUZZ_CC) -pthread $(SANITIZERS) -fsanitize=fuzzer $^ $(LDFLAGS) $(LIBRARIES) -o $@

# A target with a plain main(), which needs no clang.
build/sanitized/replay-%: build/sanitized/tests/fuzz/%.o \
		$(call objects,sanitized,$(CORE) tests/fuzz/replay.c)
	@$(CC) -pthread $(SANITIZERS) $^ $(LDFLAGS) $(LIBRARIES) -o $@

ALLOCATORS := malloc aligned_alloc calloc reallocarray

build/sanitized/failing-allocations: \
		$(call objects,sanitized,$(CORE) tests/fuzz/failing_allocations.c)
	@$(CC) -pthread $(SANITIZERS) $(ALLOCATORS:%=-Wl,--wrap=%) $^ $(LDFLAGS) $(LIBRARIES) -o $@

$(eval $(call flavour,threads,$(CC),-O1 -fsanitize=thread -fPIC))
build/threads/cperf/binding/%.o: CORE_FLAGS += -isystem $(PYTHON_HEADERS)

build/threads/_core.so: $(call objects,threads,$(CORE) $(BINDING))
	@$(CC) -shared -pthread -fsanitize=thread $^ $(LDFLAGS) $(LIBRARIES) -o $@

FUZZ_OBJECTS := $(foreach flavour,fuzz sanitized,$(call objects,$(flavour),$(wildcard tests/fuzz/*.c)))
$(FUZZ_OBJECTS): tests/fuzz/fuzz.h
