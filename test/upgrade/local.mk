# Builds the first release as well, which is why the other tests leave it out. OLD_BUILD names a
# finished build of it, and UPGRADE_TESTS goes to test/run: UPGRADE_TESTS='v2 -k library'
.PHONY: check-upgrade
check-upgrade: all system-test-programs
	$(srcdir)/scripts/install-packages build guest test gridengine slurm upgrade
	CC='$(CC)' CXX='$(CXX)' OLD_BUILD='$(OLD_BUILD)' TEST_BUILD=$(abs_builddir) \
	  $(srcdir)/test/upgrade/run $(UPGRADE_TESTS)
