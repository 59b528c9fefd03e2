# Debian 13 and testing, each with its own compiler, libraries, kernel, systemd and Slurm.
FLEET_SUITES = trixie testing
FLEET_TESTS = quickstart unit slurm slurmdbd systemd
.PHONY: check-fleet
check-fleet:
	for suite in $(FLEET_SUITES); do $(srcdir)/test/fleet/run $$suite $(FLEET_TESTS) || exit; done
