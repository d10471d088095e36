"""Real nodes behind real NAT, in Linux network namespaces that reach nothing else."""
