# A front for CMake. Each target first installs what it lacks (scripts/setup).
JOBS ?= $(shell nproc)

.PHONY: all test demo bench fuzz clean

all:
	@scripts/setup build
	@cmake -S . -B build --log-level=WARNING
	@cmake --build build -j $(JOBS)

test:
	@scripts/setup test
	@cmake -S . -B build/test --log-level=WARNING -DJITGLASS_TESTS=ON -DJITGLASS_SANITIZE=ON
	@cmake --build build/test -j $(JOBS)
	ctest --test-dir build/test -j $(JOBS) --output-on-failure

demo: all
	@scripts/demo

bench: all
	@scripts/setup bench
	@python3 bench/run.py

clean:
	rm -rf build
