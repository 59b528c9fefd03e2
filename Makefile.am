# One non-recursive build. Each part has its own rules in a local.mk.
ACLOCAL_AMFLAGS = -I autotools

AM_CPPFLAGS = -I$(srcdir)/src -I$(srcdir) -D_GNU_SOURCE -DJSON_NO_IO $(LIBRARY_CPPFLAGS)
AM_CFLAGS = -Wall -Wextra $(WERROR)
# Designated initializers leave the other members at their defaults on purpose.
AM_CXXFLAGS = -std=gnu++20 -Wall -Wextra -Wno-missing-field-initializers $(WERROR) $(GCC_OPTIONS) \
  -fvisibility=hidden -fvisibility-inlines-hidden -ffunction-sections -fdata-sections \
  -fstack-protector-strong
AM_LDFLAGS = -Wl,--gc-sections,--as-needed,-z,relro,-z,now
# For programs on the launch path: loading libstdc++ would cost more than the rest of a launch.
LEAN_LINK = $(AM_LDFLAGS) -Wc,-static-libstdc++ -Wc,-static-libgcc

bin_PROGRAMS =
bin_SCRIPTS =
pkglibexec_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST =
HOST_BENCHMARKS =
EXTRA_PROGRAMS = $(HOST_BENCHMARKS)

# src/local.mk says what goes into each.
noinst_LTLIBRARIES = libcore.la libprogram.la libheavy.la
libcore_la_SOURCES =
nodist_libcore_la_SOURCES =
nodist_libprogram_la_SOURCES =
nodist_libheavy_la_SOURCES =
LEAN_LIBS = libprogram.la libcore.la
HEAVY_LIBS = libheavy.la $(LEAN_LIBS) $(HWLOC_LIBS) $(SYSTEMD_LIBS) $(SIMDJSON_LIBS) $(ZLIB_LIBS)

# Most of a compiler's time goes into the headers and templates that every file shares, so each
# folder is compiled as one unit: units/src/job.cpp includes all of src/job/*.cpp. So a new file
# needs no line in a makefile, and the local names of a folder's files must differ. A file whose
# name ends in main.cpp is a program's own, and is left out.
unit_sources = $(filter-out %main.cpp,$(sort $(wildcard $(srcdir)/$*/*.cpp)))
units/%.cpp: $(srcdir)/%/.
	@$(MKDIR_P) $(@D)
	@text=$$(printf '#include "%s"\n' $(unit_sources:$(srcdir)/%=%)); \
	  test "$$text" = "$$(cat $@ 2>/dev/null)" || printf '%s\n' "$$text" >$@
.PRECIOUS: units/%.cpp
CLEANFILES += $(call files_beneath,units,*.cpp)
files_beneath = $(wildcard $(addprefix $1/,$2 */$2 */*/$2))

include src/local.mk
include execd_plugin/local.mk
include conf/local.mk
include docs/local.mk
include scripts/local.mk
include packaging/local.mk
include test/unit/local.mk
include test/package/local.mk
include test/upgrade/local.mk
include test/fleet/local.mk
include test/portability/local.mk
include test/payloads/local.mk
include test/bench/local.mk
include test/nvml/local.mk
include test/fuzz/local.mk
include test/sanitized/local.mk
