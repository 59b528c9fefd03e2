dist_pkgdata_DATA = \
  conf/grafana-dashboard.json \
  conf/gridengine.complexes \
  conf/pinfold.toml \
  conf/prometheus-alerts.yml \
  conf/report.schema.json

completionsdir = $(datadir)/bash-completion/completions
dist_completions_DATA = conf/completions/pinfold

# These are installed with the paths that ./configure was given.
nodist_pkgdata_DATA = gridengine.conf pinfold.logrotate
CLEANFILES += $(nodist_pkgdata_DATA)
gridengine.conf: conf/gridengine.conf Makefile
	$(AM_V_GEN)sed 's|/usr/local/bin/|$(bindir)/|' $< >$@
pinfold.logrotate: conf/pinfold.logrotate Makefile
	$(AM_V_GEN)sed 's|^/var/|$(localstatedir)/|' $< >$@
