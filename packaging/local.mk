# The tarball and the RPM are a build of their own, with another compiler.
.PHONY: portable check-portable
portable:
	$(srcdir)/packaging/portable $(abs_builddir)
check-portable: portable
	$(srcdir)/test/package/portable $(abs_builddir)
