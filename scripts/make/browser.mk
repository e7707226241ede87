# make test-browser    open the report, compare and inspect pages in headless Chromium
#
# SCREENSHOTS=folder also saves each page, light and dark, wide and narrow.

.PHONY: test-browser
test-browser: $(PROGRAM)
	@$(if $(SCREENSHOTS),mkdir -p $(SCREENSHOTS) &&) $(TEST_ENVIRONMENT) python3 -B tests/browser/test_pages.py
