# make parity            logits, gradients and ten steps of each optimizer against PyTorch
# make parity-vectors    rewrite the small cases in tests/step/parity/, which `make test` checks
# make bench-peers       speed and memory beside PyTorch and llama.cpp, as Markdown;
#                        PEERS='step memory --shapes small' picks parts, and PEERS=--help lists them
# make test-turns        check how the benchmarks treat a busy host

.PHONY: parity parity-vectors bench-peers test-turns

parity: $(TEST_RUNNER) $(call python_packages,torch)
	@rm -rf $(BUILD)/parity
	$(call step,record) $(PYTHON) scripts/peers/parity.py $(BUILD)/parity
	@SCRAWL_TEST_PARITY=$(abspath $(BUILD)/parity) CK_RUN_SUITE=step_parity $(RUN_TESTS)

parity-vectors: $(call python_packages,torch)
	$(call step,record) $(PYTHON) scripts/peers/parity.py --small tests/step/parity

bench-peers: $(PROGRAM) $(call python_packages,torch)
	@$(PYTHON) scripts/peers/bench.py --program $(PROGRAM) $(PEERS)

test-turns:
	@PYTHONPATH=scripts/peers python3 -B tests/scripts/test_turns.py
