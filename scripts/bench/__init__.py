"""Benchmarks. They bind loopback only."""
