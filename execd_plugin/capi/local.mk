pkginclude_HEADERS = include/pinfold/pinfold.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = execd_plugin/pinfold.pc

lib_LTLIBRARIES = libpinfold.la
nodist_libpinfold_la_SOURCES = units/execd_plugin/capi.cpp
libpinfold_la_LIBADD = libcore.la
# packaging/portable sets LIBPINFOLD_LDFLAGS.
libpinfold_la_LDFLAGS = $(LIBPINFOLD_LDFLAGS) $(AM_LDFLAGS) -version-info 1:0:0 \
  -Wl,--version-script=$(srcdir)/execd_plugin/capi/libpinfold.map
EXTRA_libpinfold_la_DEPENDENCIES = execd_plugin/capi/libpinfold.map

check_PROGRAMS += test/bin/embedder test/bin/example-execd
test_bin_embedder_SOURCES = test/payloads/embedder.cpp
test_bin_embedder_LDADD = libpinfold.la
test_bin_embedder_LDFLAGS = -no-install
test_bin_example_execd_SOURCES = docs/examples/execd.c
test_bin_example_execd_CPPFLAGS = -I$(srcdir)/include
# It must bring the runtimes that a sanitized libpinfold.so needs.
test_bin_example_execd_CFLAGS = $(AM_CFLAGS) $(filter -fsanitize=% -static-lib%san,$(CXXFLAGS))
test_bin_example_execd_LDADD = libpinfold.la
test_bin_example_execd_LDFLAGS = -no-install
