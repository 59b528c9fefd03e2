# `make bench` runs each of HOST_BENCHMARKS and two scripts on this machine, then two in guests.
# BENCH_FLAGS goes to test/bench/run: make bench BENCH_FLAGS='--rounds 200 launch'
check_PROGRAMS += test/bin/floor test/bin/litter
test_bin_floor_SOURCES = test/bench/floor.c
test_bin_litter_SOURCES = test/bench/litter.c

if HAVE_SLURM
check_PROGRAMS += test/bin/empty_plugin.so
test_bin_empty_plugin_so_SOURCES = test/bench/empty_plugin.c
test_bin_empty_plugin_so_CPPFLAGS = $(SLURM_CPPFLAGS)
test_bin_empty_plugin_so_CFLAGS = $(AM_CFLAGS) -fPIC
test_bin_empty_plugin_so_LDFLAGS = -Wc,-shared
endif

check_PROGRAMS += test/bin/placement_bench
HOST_BENCHMARKS += test/bin/placement_bench test/bin/bench-device-sample
test_bin_placement_bench_SOURCES = test/bench/placement_bench.cpp
test_bin_placement_bench_LDADD = libcore.la $(BENCHMARK_LIBS)
test_bin_bench_device_sample_SOURCES = test/bench/device_sample.cpp
test_bin_bench_device_sample_LDADD = libcore.la $(BENCHMARK_LIBS)
EXTRA_test_bin_bench_device_sample_DEPENDENCIES = test/bin/libnvml.so

.PHONY: bench
bench: all test/bin/floor test/bin/litter test/bin/empty_plugin.so $(HOST_BENCHMARKS)
	$(srcdir)/scripts/install-packages guest bench slurm slurmdbd gridengine test
	for program in $(HOST_BENCHMARKS); do ./$$program || exit; done
	$(srcdir)/test/bench/reports .
	$(srcdir)/test/bench/publish .
	$(srcdir)/test/bench/run . $(BENCH_FLAGS)
	$(srcdir)/test/bench/slurm-requests .

.PHONY: bench-advice
bench-advice: all system-test-programs
	$(srcdir)/test/bench/advice .
