.PHONY: check-arm64
check-arm64:
	$(srcdir)/test/portability/arm64
