# One non-recursive build. Each folder lists its own files in a local.mk.
ACLOCAL_AMFLAGS = -I autotools

AM_CPPFLAGS = -I$(srcdir)/src -I$(srcdir) -D_GNU_SOURCE -DJSON_NO_IO
AM_CFLAGS = -Wall -Wextra $(WERROR)
# Designated initializers leave the other members at their defaults on purpose.
AM_CXXFLAGS = -std=gnu++20 -Wall -Wextra -Wno-missing-field-initializers $(WERROR) \
  -fvisibility=hidden -fvisibility-inlines-hidden -ffunction-sections -fdata-sections \
  -fstack-protector-strong
AM_LDFLAGS = -Wl,--gc-sections,--as-needed,-z,relro,-z,now
# For programs on the launch path: loading libstdc++ would cost more than the rest of a launch.
LEAN_LINK = $(AM_LDFLAGS) -Wc,-static-libstdc++ -Wc,-static-libgcc $(WITHOUT_LIBM)

bin_PROGRAMS =
pkglibexec_PROGRAMS =
check_PROGRAMS = test/bin/unit
check_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST =
HOST_BENCHMARKS =
EXTRA_PROGRAMS = $(HOST_BENCHMARKS)

# libcore needs no shared library beyond libc, so a launch loads none. What needs hwloc,
# sd-bus or Boost goes into libheavy, which only helper programs link.
noinst_LTLIBRARIES = libcore.la libheavy.la
libcore_la_SOURCES =
libheavy_la_SOURCES =
HEAVY_LIBS = libheavy.la libcore.la $(HWLOC_LIBS) $(SYSTEMD_LIBS) $(SIMDJSON_LIBS) $(ZLIB_LIBS) $(BOOST_LIBS)

test_bin_unit_SOURCES =
test_bin_unit_LDADD = libgridengine.la $(HEAVY_LIBS) $(GTEST_LIBS) -lrapidcheck
TESTS = test/bin/unit
# Tests gain nothing from the optimizer, and compile twice as fast without it.
test/unit/%.o: override CXXFLAGS += -O0

include src/base/local.mk
include src/resource/local.mk
include src/device/local.mk
include src/proc/local.mk
include src/config/local.mk
include src/cgroup/local.mk
include src/topology/local.mk
include src/placement/local.mk
include src/ledger/local.mk
include src/hook/local.mk
include src/report/local.mk
include src/delivery/local.mk
include src/accounting/local.mk
include src/job/local.mk
include src/metrics/local.mk
include shepherd/local.mk
include execd_plugin/gridengine/local.mk
include src/cli/local.mk
include src/doctor/local.mk
include src/agent/local.mk
include execd_plugin/slurm/local.mk
include execd_plugin/local.mk
include conf/local.mk
include docs/local.mk
include scripts/local.mk
include test/package/local.mk
include test/upgrade/local.mk
include test/payloads/local.mk
include test/bench/local.mk
include test/nvml/local.mk
include test/fuzz/local.mk
include test/sanitized/local.mk
