# The programs and libraries that system tests run. They are built into test/bin.

# A shared library is listed as a program with this link command, so that it lands beside them.
LINK_STAND_IN = $(CC) -shared $(CFLAGS) $(LDFLAGS) -o $@

check_PROGRAMS += test/bin/burn test/bin/hold test/bin/libfaults.so test/bin/stray
test_bin_burn_SOURCES = test/payloads/burn.c
test_bin_hold_SOURCES = test/payloads/hold.c
test_bin_stray_SOURCES = test/payloads/stray.c
check_PROGRAMS += test/bin/claim test/bin/leave test/bin/use
test_bin_use_SOURCES = test/payloads/use.c
test_bin_leave_SOURCES = test/payloads/leave.c
test_bin_claim_SOURCES = test/payloads/claim.c
test_bin_libfaults_so_SOURCES = test/payloads/faults.c
test_bin_libfaults_so_CFLAGS = $(AM_CFLAGS) -fPIC
test_bin_libfaults_so_LINK = $(LINK_STAND_IN)
check_PROGRAMS += test/bin/libunshared_vfork.so
test_bin_libunshared_vfork_so_SOURCES = test/payloads/unshared_vfork.c
test_bin_libunshared_vfork_so_CFLAGS = $(AM_CFLAGS) -fPIC
test_bin_libunshared_vfork_so_LINK = $(LINK_STAND_IN)

if HAVE_SLURM
check_PROGRAMS += test/bin/failing_plugin.so
test_bin_failing_plugin_so_SOURCES = test/payloads/failing_plugin.c
test_bin_failing_plugin_so_CPPFLAGS = $(SLURM_CPPFLAGS)
test_bin_failing_plugin_so_CFLAGS = $(AM_CFLAGS) -fPIC
test_bin_failing_plugin_so_LINK = $(LINK_STAND_IN)
endif

.PHONY: system-test-programs
system-test-programs: $(filter-out test/bin/unit,$(check_PROGRAMS)) $(check_LTLIBRARIES)

# Only the boots with two machines run it.
system-test-programs: $(if $(shell command -v mpicc),test/bin/ranks)
CLEANFILES += test/bin/ranks
test/bin/ranks: test/payloads/ranks.c
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)mpicc $(AM_CFLAGS) -O2 -o $@ $<

# Only the workloads of test/harness/workloads.py need it.
system-test-programs: $(if $(shell command -v javac),test/bin/Churn.class)
CLEANFILES += test/bin/Churn.class
test/bin/Churn.class: test/payloads/Churn.java
	$(AM_V_GEN)javac -d $(@D) $<

# The programs as `make install` lays them out, for guests that follow the manual.
system-test-programs: test/installed
test/installed: $(bin_PROGRAMS) $(bin_SCRIPTS) $(pkglibexec_PROGRAMS) $(spank_PROGRAMS) \
  $(pam_PROGRAMS) $(lib_LTLIBRARIES) $(pkginclude_HEADERS) $(spanksource_DATA)
	$(AM_V_GEN)rm -rf $@ && $(MAKE) -s DESTDIR=$(abs_builddir)/$@ install-binPROGRAMS \
	  install-binSCRIPTS install-pkglibexecPROGRAMS install-spankPROGRAMS install-spanksourceDATA \
	  install-libLTLIBRARIES install-pamPROGRAMS install-pkgincludeHEADERS >/dev/null || \
	  { rm -rf $@; exit 1; }

# The example, built from what is installed there and nothing else.
system-test-programs: test/bin/installed-execd
CLEANFILES += test/bin/installed-execd
test/bin/installed-execd: docs/examples/execd.c test/installed
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(CC) $(test_bin_example_execd_CFLAGS) -Itest/installed$(includedir) -o $@ $< \
	  -Ltest/installed$(libdir) -lpinfold
clean-local:
	rm -rf test/installed test/packages

# The tests that CI leaves out. LONG_TESTS goes to test/run: LONG_TESTS='v1 -k soak'
.PHONY: check-long
check-long: all system-test-programs
	$(srcdir)/scripts/install-packages guest test gridengine slurm slurmdbd mpi
	TEST_BUILD=$(abs_builddir) $(srcdir)/test/run $(LONG_TESTS) --long=only

# The soak at its full length. SOAK_FLAGS goes to pytest: make soak SOAK_FLAGS=--seed=7
.PHONY: soak
soak: all system-test-programs
	$(srcdir)/scripts/install-packages guest test
	BOOT_TIME_LIMIT=14400 $(srcdir)/test/run test/system/test_soak.py --long=too --soak-jobs=10000 \
	  -s $(SOAK_FLAGS)
	grep -h ^soak: test/results/v[12]/log
