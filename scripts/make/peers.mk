# make parity            logits, gradients and ten steps of each optimizer against PyTorch
# make parity-quick      the same without its one large case, which takes most of the time
# make parity-vectors    rewrite the small cases in tests/step/parity/, which `make test` checks
# make bench-peers       speed and memory beside PyTorch and llama.cpp, as Markdown;
#                        PEERS='step memory --shapes small' picks parts, and PEERS=--help lists them
# make test-turns        check how the benchmarks treat a busy host

.PHONY: parity parity-quick parity-vectors bench-peers test-turns

parity parity-quick: $(TEST_RUNNER) $(call python_packages,torch)
	@rm -rf $(BUILD)/$@
	$(call step,record) $(PYTHON) scripts/peers/parity.py $(if $(filter %-quick,$@),--quick) $(BUILD)/$@
	@SCRAWL_TEST_PARITY=$(abspath $(BUILD)/$@) CK_RUN_SUITE=step_parity $(RUN_TESTS)

parity-vectors: $(call python_packages,torch)
	$(call step,record) $(PYTHON) scripts/peers/parity.py --small tests/step/parity

bench-peers: $(PROGRAM) $(call python_packages,torch)
	@$(PYTHON) scripts/peers/bench.py --program $(PROGRAM) $(PEERS)

test-turns:
	@PYTHONPATH=scripts/peers python3 -B tests/scripts/test_turns.py
