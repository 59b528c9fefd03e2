check_PROGRAMS += test/bin/unit
TESTS = test/bin/unit
nodist_test_bin_unit_SOURCES = units/test/unit.cpp units/test/fuzz.cpp
test_bin_unit_LDADD = libagent.la $(HEAVY_LIBS) $(GTEST_LIBS) -lrapidcheck
units/test/unit.o: AM_CPPFLAGS += -DPINFOLD_SOURCE_DIR='"$(abs_srcdir)"'
# Tests gain nothing from the optimizer, and compile twice as fast without it.
units/test/%.o: override CXXFLAGS += -O0
