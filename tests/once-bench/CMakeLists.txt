# The verdicts, on made-up results. tests/server/test_once_bench.py runs the program itself.
once_test(verdict_test once_bench_verdict)
