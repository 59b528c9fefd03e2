# `make bench-native` needs no guest. `make bench` runs that, and then the emulated measures.
# NATIVE_FLAGS and BENCH_FLAGS go to test/bench/run, for the native measures and the emulated ones:
# make bench-native NATIVE_FLAGS='--rounds 200 launch'
check_PROGRAMS += test/bin/busy test/bin/floor test/bin/litter
test_bin_busy_SOURCES = test/bench/busy.c
test_bin_floor_SOURCES = test/bench/floor.c test/bench/cgroup_calls.h
test_bin_litter_SOURCES = test/bench/litter.c
check_PROGRAMS += test/bin/cpuset_writes test/bin/duties
test_bin_duties_SOURCES = test/bench/duties.c test/bench/cgroup_calls.h
test_bin_cpuset_writes_SOURCES = test/bench/cpuset_writes.c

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

.PHONY: bench bench-native
bench-native: all test/bin/busy test/bin/cpuset_writes test/bin/duties test/bin/floor \
  test/bin/litter $(HOST_BENCHMARKS)
	$(srcdir)/scripts/install-packages bench
	$(srcdir)/test/bench/run . --native $(NATIVE_FLAGS)
	for program in $(HOST_BENCHMARKS); do ./$$program || exit; done
	$(srcdir)/test/bench/reports .
	$(srcdir)/test/bench/publish .

bench: bench-native test/bin/empty_plugin.so
	$(srcdir)/scripts/install-packages guest slurm slurmdbd gridengine test
	$(srcdir)/test/bench/run . $(BENCH_FLAGS)
	$(srcdir)/test/bench/slurm-requests .

.PHONY: bench-advice
bench-advice: all system-test-programs
	$(srcdir)/test/bench/advice .
