# A front for CMake. Each target first installs what it lacks (scripts/setup).
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory
PREFIX ?= /usr/local
# A regular expression for the names of the tests to run.
TESTS ?= .

.PHONY: all test test-aarch64 demo bench fuzz install uninstall package clean

all:
	@scripts/setup build
	@cmake -S . -B build --log-level=WARNING
	@cmake --build build -j $(JOBS)

test:
	@scripts/setup test
	@cmake -S . -B build/test --log-level=WARNING -DJITGLASS_TESTS=ON -DJITGLASS_SANITIZE=ON \
		$(CMAKE_OPTIONS)
	@cmake --build build/test -j $(JOBS)
	ctest --test-dir build/test -j $(JOBS) --output-on-failure --no-tests=error -R '$(TESTS)'
	@scripts/left-out build/test

# qemu-user has no ptrace, so the unit tests that need it run in the guest.
test-aarch64:
	@scripts/setup aarch64
	@cmake -S . -B build/aarch64 --log-level=WARNING -DJITGLASS_TESTS=ON --no-warn-unused-cli \
		-DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake $(CMAKE_OPTIONS)
	@cmake --build build/aarch64 -j $(JOBS) --target all launcher
	ctest --test-dir build/aarch64 -j $(JOBS) --output-on-failure --no-tests=error \
		-R '^(unit|fuzz)_' -E '^unit_(session|target)$$'
	@python3 tests/e2e/in_guest.py

demo: all
	@scripts/demo

bench: all
	@scripts/setup bench
	@python3 bench/run.py

install: all
	@scripts/install '$(PREFIX)'

uninstall: all
	@scripts/install '$(PREFIX)' --remove

package: all
	@scripts/setup package
	@cmake --build build --target launcher >/dev/null
	@scripts/package

fuzz:
	@scripts/setup fuzz
	@cmake -S . -B build/fuzz --log-level=WARNING -DCMAKE_C_COMPILER=clang -DJITGLASS_TESTS=ON \
		-DJITGLASS_SANITIZE=ON -DJITGLASS_FUZZ=ON
	@cmake --build build/fuzz -j $(JOBS) --target fuzzers
	@scripts/fuzz

clean:
	rm -rf build
