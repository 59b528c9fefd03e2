# Every page of the manual is installed, so a new one needs no line here. The pages keep their
# places, and so do the files that they link to.
manualdir = $(docdir)/docs
manual_DATA = $(wildcard $(srcdir)/docs/*.md $(srcdir)/docs/*.png)
nobase_doc_DATA = README.md CONTRIBUTING.md conf/pinfold.toml conf/report.schema.json \
  docs/examples/execd.c include/pinfold/pinfold.h

# Makes the README's picture anew. It needs the test group of scripts/install-packages.
.PHONY: picture
picture: pinfold pinfold-tools
	$(srcdir)/scripts/make-picture ./pinfold $(srcdir)/docs/job-page.png

# Every program in bindir gets a man page, which is a template filled in from its --help.
if CAN_RUN_PROGRAMS
nodist_man1_MANS = pinfold.1
nodist_man5_MANS = pinfold.toml.5
nodist_man8_MANS = $(addsuffix .8,$(filter pinfold-%,$(bin_PROGRAMS) $(bin_SCRIPTS)))
endif
CLEANFILES += $(nodist_man1_MANS) $(nodist_man5_MANS) $(nodist_man8_MANS)

FILL_IN_MAN = $(AM_V_GEN)sed -e 's|@''sysconfdir@|$(sysconfdir)|' -e 's|@''docdir@|$(docdir)|' \
  -e 's|@''localstatedir@|$(localstatedir)|' -e 's|@''pkgdatadir@|$(pkgdatadir)|' $< | \
  $(srcdir)/scripts/help-to-man ./$(basename $@) $(VERSION) '$(bindir)' >$@.new && \
  mv $@.new $@

pinfold.1: docs/man/pinfold.1.in scripts/help-to-man pinfold pinfold-tools
	$(FILL_IN_MAN)
pinfold.toml.5: docs/man/pinfold.toml.5.in scripts/help-to-man conf/pinfold.toml Makefile
	$(FILL_IN_MAN)
pinfold-%.8: docs/man/program.8.in scripts/help-to-man pinfold-% Makefile
	$(FILL_IN_MAN)
