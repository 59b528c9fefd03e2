check_PROGRAMS += test/bin/libnvml.so test/bin/libnvml-old.so
test_bin_libnvml_so_SOURCES = test/nvml/stand_in.c
test_bin_libnvml_so_CFLAGS = $(AM_CFLAGS) -fPIC
test_bin_libnvml_so_LINK = $(LINK_STAND_IN)
test_bin_libnvml_old_so_SOURCES = test/nvml/stand_in.c
test_bin_libnvml_old_so_CFLAGS = $(AM_CFLAGS) -fPIC -DOLD_DRIVER
test_bin_libnvml_old_so_LINK = $(LINK_STAND_IN)

EXTRA_test_bin_unit_DEPENDENCIES = test/bin/libnvml.so test/bin/libnvml-old.so

EXTRA_DIST += test/nvml/check_declarations.cpp
NVML_INCLUDE = /usr/local/cuda/include
.PHONY: check-nvml
check-nvml:
	$(CXX) -std=gnu++20 -fsyntax-only -Wno-deprecated-declarations -I$(srcdir)/src \
	  -isystem $(NVML_INCLUDE) $(srcdir)/test/nvml/check_declarations.cpp
