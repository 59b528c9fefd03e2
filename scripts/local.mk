bin_SCRIPTS += pinfold-setup-cgroups
CLEANFILES += pinfold-setup-cgroups
pinfold-setup-cgroups: scripts/setup-cgroups Makefile
	$(AM_V_GEN)sed 's/@[P]ACKAGE_VERSION@/$(VERSION)/' $< >$@ && chmod +x $@
