# Each target sets up what it needs under build/. docs/development.md describes them.

PYTHON ?= python3
CFLAGS ?= -O2 -g
VENV := build/venv
BIN := $(VENV)/bin

CORE := $(wildcard cperf/core/*.c cperf/core/*/*.c)
STANDALONE := $(wildcard cperf/standalone/*.c)
BINDING := $(wildcard cperf/binding/*.c)
HEADERS := $(wildcard cperf/*/*.h cperf/core/*/*.h)
C_FILES := $(shell find cperf tests examples -name '*.c' -o -name '*.h' -o -name '*.cpp' 2>/dev/null)

CORE_FLAGS := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Icperf/core -pthread
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes
LIBRARIES := -ldl -lm
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FLAVOUR := $(if $(filter 1,$(SANITIZE)),sanitized,plain)

.PHONY: demo test check format standalone develop wheel bench fuzz clean

demo: $(VENV)/cperf-installed
	@$(BIN)/python examples/demo.py

test: develop
	$(BIN)/python -m pytest -n auto $(PYTEST_FLAGS)

bench: develop build/plain/cperf-standalone
	PYTHONPATH=tests $(BIN)/python -m bench $(BENCH)

wheel: develop
	rm -rf build/wheel
	$(BIN)/python -m build --outdir build/wheel
	$(BIN)/auditwheel repair --patcher=none --strip --wheel-dir dist build/wheel/*.whl

develop: $(VENV)/cperf-installed $(VENV)/tools-installed

check: develop $(addprefix tidy/,$(filter-out %.h,$(C_FILES)))
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@$(BIN)/clang-format --dry-run --Werror $(C_FILES)

PYTHON_HEADERS = $(shell $(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("include"))')

# RapidJSON, which a benchmark uses, has errors in templates that nothing instantiates.
CPP_FLAGS := -std=c++14 -fdelayed-template-parsing -isystem /usr/include/eigen3

tidy/%: develop
	@$(BIN)/clang-tidy --quiet $* -- $(if $(filter %.c,$*),$(CORE_FLAGS),$(CPP_FLAGS)) $(WARNINGS) \
		-isystem $(PYTHON_HEADERS)

format: develop
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .
	@$(BIN)/clang-format -i $(C_FILES)

clean:
	rm -rf build cperf/*.so cperf.egg-info

# The Python environment

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/cperf-installed: $(CORE) $(BINDING) $(HEADERS) setup.py pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable . \
		--config-settings editable_mode=compat
	@touch $@

$(VENV)/tools-installed: requirements-dev.txt | $(VENV)/cperf-installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

# The standalone program. Each flavour has its own objects.

standalone: build/$(FLAVOUR)/cperf-standalone
	cp -f $< build/cperf-standalone

objects = $(patsubst %.c,build/$(1)/%.o,$(2))

define flavour
build/$(1)/%.o: %.c $$(HEADERS)
	@mkdir -p $$(@D)
	@$(2) $$(CORE_FLAGS) $$(WARNINGS) $$(CFLAGS) $(3) -c $$< -o $$@

build/$(1)/cperf-standalone: $$(call objects,$(1),$$(CORE) $$(STANDALONE))
	@$(2) -pthread $$(CFLAGS) $(3) $$^ $$(LDFLAGS) $$(LIBRARIES) -o $$@
endef

$(eval $(call flavour,plain,$(CC),))
$(eval $(call flavour,sanitized,$(CC),$(SANITIZERS)))

# For other machines. The tests run these, under qemu-user where they must.
KERNEL_HEADERS = -idirafter /usr/include -idirafter /usr/include/$(shell $(CC) -print-multiarch)
$(eval $(call flavour,musl,musl-gcc,-O0 $(KERNEL_HEADERS)))
$(foreach cpu,aarch64 i686 s390x,$(eval $(call flavour,$(cpu),$(cpu)-linux-gnu-gcc,-O0)))

include tests/fuzz/rules.mk
